"""Reading back: the console's pages, query pages and exports, on a service that holds a great deal."""

import shutil
import subprocess
from collections.abc import Iterator
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks.bench import Bench, Result, seconds
from benchmarks.data import ATTENDANCE, attendance
from tests.console.browsing import sign_in
from tests.harness import TOKEN

_LAST_CHANGE = """new MutationObserver(() => (window.lastChange = performance.now()))
    .observe(document, {childList: true, subtree: true})"""

# Loading this many files would take half an hour, so one entry is copied, over the days of a year.
_MORE_FILES = """
    INSERT INTO ingestion.file_tracker ({columns}, pid, position, created_at)
    SELECT {columns}, copy, copy, now() - copy % 365 * interval '1 day'
    FROM ingestion.file_tracker, (SELECT nextval('cubemill.pids') FROM generate_series(2, $1)) AS pids (copy)"""
_COPIED_COLUMNS = """
    SELECT string_agg(quote_ident(column_name), ', ') FROM information_schema.columns
    WHERE table_name = 'file_tracker' AND is_generated = 'NEVER'
      AND column_name NOT IN ('pid', 'position', 'created_at')"""


def reads(bench: Bench) -> Iterator[Result]:
    """Query pages, exports and the console (which needs Chromium), at 10 million rows and 100,000 files."""
    service, rows = bench.service, bench.scaled(10_000_000)
    name = service.register(ATTENDANCE)
    bench.load(name, bench.csv(attendance(rows, bad_share=0.01)))
    ((columns,),) = service.sql(_COPIED_COLUMNS)
    service.sql(_MORE_FILES.format(columns=columns), bench.scaled(100_000))
    service.sql("VACUUM ANALYZE")
    bench.restart()
    yield from _pages(bench, name, rows)
    yield from _exports(bench, name, rows)
    yield from _console(bench, name)


def _pages(bench: Bench, name: str, rows: int) -> Iterator[Result]:
    def page(**query: object) -> float:
        return seconds(lambda: bench.service.call("POST", "/query", {"name": name, **query}))

    cursor = None
    for _ in range(rows // 100_000):
        cursor = bench.service.call("POST", "/query", {"name": name, "limit": 10_000, "cursor": cursor})["next_cursor"]
    for label, query in {"The first query page": {}, f"The page after {rows // 10:,} rows": {"cursor": cursor}}.items():
        yield Result(label, *bench.medians(partial(page, **query)), at_most=0.5)


def _exports(bench: Bench, name: str, rows: int) -> Iterator[Result]:
    target, columns = bench.folder / "export", ", ".join(ATTENDANCE["properties"])

    def export(format: str) -> float:
        command = ["curl", "-sSf", "-o", target, "-H", f"Authorization: Bearer {TOKEN}", "-d", f'{{"name": "{name}"}}']
        return seconds(lambda: subprocess.run([*command, f"{bench.service.url}/query?format={format}"], check=True))

    formats = ("csv", "jsonl", "parquet")
    theirs, *ours = bench.medians(
        lambda: bench.psql(f"\\copy ingestion.{name} ({columns}) to '{target}' csv header"),
        *(partial(export, format) for format in formats),
    )
    for format, taken in zip(formats, ours, strict=True):
        yield Result(f"Export of {rows:,} rows as {format}", taken, "psql \\copy to", theirs, at_most=2)
    yield Result("Peak memory over those exports", bench.peak_mib(), unit="MiB")


def _console(bench: Bench, name: str) -> Iterator[Result]:
    """From the start of a page load until the page last changes."""
    times = {}
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(base_url=bench.service.url)
        page.goto("/")
        sign_in(page, TOKEN)
        page.add_init_script(_LAST_CHANGE)
        for place in ("overview", "upload", "files", "files/1", "data", f"data/{name}", "specs", "schedules"):
            for _ in range(bench.runs):
                page.goto("about:blank")
                page.goto(f"/#/{place}", wait_until="networkidle")
                page.get_by_role("button", name="Sign out").wait_for()
                times.setdefault(place.replace(name, "<name>"), []).append(page.evaluate("lastChange") / 1000)
    for place, taken in times.items():
        yield Result(f"Console, `#/{place}`", sorted(taken)[len(taken) // 2], at_most=0.5)

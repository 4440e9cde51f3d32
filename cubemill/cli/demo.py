"""`demo`: loads the example into a temporary service, with the same commands that users run."""

import asyncio
import shlex
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from cubemill.cli.apply import apply
from cubemill.cli.options import ServiceOptions
from cubemill.cli.output import print_lines
from cubemill.cli.query import query
from cubemill.cli.results import Exit
from cubemill.cli.upload import upload
from cubemill.core.errors import CubemillError
from cubemill.runtime.resources import bundled

_EXAMPLE = bundled("examples") / "attendance"


def demo() -> None:
    """Run the example against a temporary service. On a terminal, it then keeps serving."""
    from cubemill.api import server
    from cubemill.core.settings import Settings

    with TemporaryDirectory(prefix="cubemill-demo-") as folder:
        data_dir = Path(folder).resolve()

        async def when_ready(url: str) -> bool:
            await asyncio.to_thread(_tour, ServiceOptions(data_dir=data_dir))
            if sys.stdout.isatty():
                _print_next_steps(url, data_dir)
            return sys.stdout.isatty()

        print_lines("Starting Cubemill and its own Postgres in a temporary folder.")
        # Built without the environment, whose settings may name a real database.
        server.serve(Settings.model_construct(data_dir=data_dir, port=0, log_level="warning"), when_ready)


def _tour(service: ServiceOptions) -> None:
    print_lines("", "1. Register the specs: what a school and a day's attendance look like, and two rollups.", "")
    apply([_EXAMPLE / "specs"], service=service)
    print_lines("", "2. Load the register of schools.", "")
    _load("schools.csv", "school", service)
    print_lines("", "3. Load three days of attendance. Each bad row is set aside with its reason; the rest load.", "")
    _load("attendance.csv", "attendance", service)
    print_lines("", "4. Read the rollups, which the load has kept up to date. By school:", "")
    query("attendance_by_school", sort="school_id", places=1, service=service)
    print_lines("", "By district:", "")
    query("attendance_by_district", sort="district", places=1, service=service)


def _load(file_name: str, spec: str, service: ServiceOptions) -> None:
    if upload([_EXAMPLE / file_name], to=spec, run=True, service=service) is Exit.FAILED:
        raise CubemillError(f"The example's {file_name} could not be loaded")


def _print_next_steps(url: str, data_dir: Path) -> None:
    program = shlex.quote(shutil.which("cubemill", path=Path(sys.executable).parent) or "cubemill")
    option = f"--data-dir {shlex.quote(str(data_dir))}"
    print_lines(
        "",
        f"Still serving on {url}, with the API reference at {url}/docs. In another terminal, try:",
        f"  {program} files {option}",
        f"  {program} errors 2 {option}",
        f"  {program} query attendance --where 'grade>=9' {option}",
        f"The example's files are in {_EXAMPLE}.",
        "Ctrl-C stops the demo and removes its data.",
    )

"""What became of a file or a run: as sentences for people, and as an exit code for scripts."""

import time
from collections.abc import Callable, Collection, Iterable
from enum import IntEnum

from cubemill.cli.client import Client, Reply
from cubemill.cli.output import counted, say, say_table

_LONGEST_PAUSE_SECONDS = 1


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    REJECTED = 3  # 2 is for wrong usage


def verdict(file: Reply) -> Exit:
    if file.get("error") or file.get("file_status") == "Deleted":
        return Exit.FAILED
    return Exit.REJECTED if file.get("error_data_count") else Exit.DONE


def worst(codes: Collection[Exit]) -> Exit:
    return Exit.FAILED if Exit.FAILED in codes else max(codes, default=Exit.DONE)


def polled(client: Client, path: str, is_settled: Callable[[Reply], object], **query: object) -> Reply:
    pause = 0.02
    while not is_settled(reply := client.get(path, **query)):
        time.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)
    return reply


def finished_run(client: Client, pipeline_name: str) -> Reply:
    started = client.call("POST", "/ingestion/pipeline", {"pipeline_name": pipeline_name})
    return polled(client, f"/ingestion/runs/{started['run_id']}", lambda run: run["status"] != "running")


def counts(file: Reply) -> str:
    read, accepted, rejected = (file[f"{part}_data_count"] for part in ("total", "processed", "error"))
    return f"{counted(read, 'row')} read, {accepted:,} accepted, {rejected:,} rejected"


def say_details(file: Reply) -> None:
    if file.get("error"):
        say(f"  Error: {file['error']}")
    say(*(f"  {note}" for note in file["notes"]))


def say_fault_groups(groups: Iterable[Reply]) -> None:
    def example(fault: Reply) -> str:
        return f"row {fault['row']}" + ("" if fault["value"] is None else f": {fault['value']}")

    rows = [
        (group["count"], group["column"], group["message"], "; ".join(map(example, group["examples"][:3])))
        for group in groups
    ]
    if rows:
        say_table(["faults", "column", "reason", "such as"], rows, indent="  ")


def say_run(run: Reply) -> None:
    rows, files = counted(run["rows"], "row"), counted(run["files"], "file")
    say(f"{run['pipeline_name']} {run['status']}: {rows} loaded from {files}.")
    say(*(f"  Error: {error}" for error in run["errors"]))
    say_datasets(run["datasets"])


def say_datasets(reports: Iterable[Reply]) -> None:
    for report in reports:
        misses = [miss for miss in ("unmatched", "ambiguous") if report[miss]]
        if misses or report["groups_written"]:
            say(f"  {report['dataset']}: {counted(report['groups_written'], 'group')} written")
        for miss in misses:
            rows = counted(report[miss], f"{miss} row")
            keys = (", ".join(f"{name} {value}" for name, value in key.items()) for key in report[f"{miss}_keys"])
            say(f"    {rows} left out until the dimension is mended, such as {'; '.join(keys)}")

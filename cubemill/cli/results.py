"""Reports the result of a file or a run: as sentences for people, and as an exit code for scripts."""

import shlex
from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum

from cubemill.cli.output import print_lines, print_notes, print_table
from cubemill.client import Reply
from cubemill.core.errors import CubemillError
from cubemill.core.text import pluralize


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    REJECTED = 3  # 2 is for wrong usage


def exit_code(file: Reply) -> Exit:
    if file.get("error") or file.get("file_status") == "Deleted":
        return Exit.FAILED
    if file.get("error_data_count"):
        return Exit.REJECTED
    return Exit.DONE


def worst_exit_code(codes: Collection[Exit]) -> Exit:
    if Exit.FAILED in codes:
        return Exit.FAILED
    return max(codes, default=Exit.DONE)


def describe_counts(file: Reply) -> str:
    read = pluralize(file["total_data_count"], "row")
    return f"{read} read, {file['processed_data_count']:,} accepted, {file['error_data_count']:,} rejected"


def describe_choices(report: Reply) -> list[str]:
    """A line for each answer to a file's question, with the flags that give it; for a stored file, the command."""
    command = f"cubemill reingest {report['pid']}" if "pid" in report else "add"
    return [f"  {choice['label']}: {command} {_as_flags(choice['options'])}" for choice in report.get("choices", ())]


def describe_how_to_load(file: Reply) -> str:
    """The command that loads a waiting file or, for a token that may not run that, what the file waits for."""
    if file["may_run"]:
        return f"To load it now: cubemill run {shlex.quote(file['ingestion_name'])}"
    return str(file["next"] or "")


def print_choices(error: Exception) -> None:
    """Prints the flags that answer a refusal, if it is a question."""
    if isinstance(error, CubemillError):
        print_notes(*(f"  {choice.label}: add {_as_flags(choice.options)}" for choice in error.choices))


def _as_flags(options: Mapping[str, str]) -> str:
    words = []
    for name, value in options.items():
        words.append(f"--{name.replace('_', '-')}")
        if value != "true":
            words.append(value)
    return shlex.join(words)


def print_details(file: Reply) -> None:
    if file.get("new_row_count") is not None:
        print_lines(
            f"  By key: {file['new_row_count']:,} new, {file['replaced_row_count']:,} replacing stored rows, "
            f"{file['repeated_key_count']:,} overridden by a later row with the same key."
        )
    for repeated in file.get("repeated_keys", ()):
        key = ", ".join(f"{field} {value}" for field, value in repeated["key"].items())
        print_lines(f"    Rows {', '.join(map(str, repeated['rows']))} have one key, and the last wins: {key}")
    if file.get("unmatched_row_count"):
        rows = pluralize(file["unmatched_row_count"], "row")
        print_lines(f"  A dataset found no match in its dimension for {rows}; see cubemill unmatched DATASET.")
    if file.get("restated_row_count"):
        rows = pluralize(file["restated_row_count"], "row")
        print_lines(f"  It changes past figures: datasets count {rows} in other groups, or no longer.")
    if file.get("open_error_count", file["error_data_count"]) < file["error_data_count"]:
        print_lines(f"  Rejected rows that are still open: {file['open_error_count']:,}.")
    if file.get("error"):
        print_lines(f"  Error: {file['error']}", *describe_choices(file))
    # The note that repeats `next` names a route, where each command gives its own advice.
    print_lines(*(f"  {note}" for note in file["notes"] if note != file.get("next")))


def print_error_summary(groups: Iterable[Reply]) -> None:
    rows = []
    for group in groups:
        examples = "; ".join(_describe_example(example) for example in group["examples"][:3])
        rows.append((group["count"], group["column"], group["message"], examples))
    if rows:
        print_table(["errors", "column", "reason", "such as"], rows, indent="  ")


def _describe_example(example: Reply) -> str:
    if example["value"] is None:
        return f"row {example['row']}"
    return f"row {example['row']}: {example['value']}"


def print_run(run: Reply) -> None:
    if run["rows"] is None:  # the token has a scope
        print_lines(f"{run['pipeline_name']} {run['status']}.")
        return
    rows = pluralize(run["rows"], "row")
    files = pluralize(run["files"], "file")
    print_lines(f"{run['pipeline_name']} {run['status']}: {rows} loaded from {files}.")
    print_lines(*(f"  Error: {error}" for error in run["errors"]))
    print_datasets(run["datasets"])


def print_datasets(reports: Iterable[Reply]) -> None:
    for report in reports:
        reasons = [reason for reason in ("unmatched", "ambiguous") if report[reason]]
        if reasons or report["groups_written"]:
            print_lines(f"  {report['dataset']}: {pluralize(report['groups_written'], 'group')} written")
        for reason in reasons:
            rows = pluralize(report[reason], f"{reason} row")
            keys = (", ".join(f"{name} {value}" for name, value in key.items()) for key in report[f"{reason}_keys"])
            print_lines(f"    {rows} waiting for the dimension to be corrected, such as {'; '.join(keys)}")

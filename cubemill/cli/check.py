"""`infer` and `check`: learning about a file without storing anything."""

import shlex
from pathlib import Path
from typing import Literal

from cubemill.cli.client import Reply
from cubemill.cli.options import AS_THE_SPEC_SAYS, LOCAL, AsJson, Reading, Where
from cubemill.cli.output import remark, say, say_json, yaml_lines
from cubemill.cli.results import Exit, counts, say_details, say_fault_groups, verdict
from cubemill.cli.upload import target


def infer(
    file: Path,
    /,
    *,
    name: str | None = None,
    kind: Literal["event", "dimension", "dataset"] = "event",
    as_json: AsJson = False,
    reading: Reading = AS_THE_SPEC_SAYS,
    where: Where = LOCAL,
) -> None:
    """Propose a spec for a file, as YAML that `apply` takes.

    Parameters
    ----------
    file
        All of its rows are read.
    name
        The spec's name. By default, it comes from the file's.
    kind
        What the rows are.
    """
    with where.connect() as client:
        fields = {**reading.fields(), "ingestion_type": kind, "ingestion_name": name}
        proposal = client.send_file("/spec/infer", file, fields)
    if as_json:
        say_json(proposal)
    else:
        say(*yaml_lines(proposal["spec"]))
        remark(*proposal["notes"], *_choices(proposal))


def check(
    file: Path,
    /,
    *,
    to: str | None = None,
    as_json: AsJson = False,
    reading: Reading = AS_THE_SPEC_SAYS,
    where: Where = LOCAL,
) -> Exit:
    """Show what an upload would accept and reject, and store nothing.

    Parameters
    ----------
    file
        All of its rows are checked.
    to
        The spec that it is for. By default, the file's name without its extension.
    """
    with where.connect() as client:
        report = client.send_file("/ingestion/validate", file, {**reading.fields(), **target(file, to, client.kinds())})
    if as_json:
        say_json(report)
    else:
        say(f"{file.name}: {counts(report)}. Nothing was stored.")
        say_details(report)
        say(*_choices(report))
        say_fault_groups(report["faults"])
    return verdict(report)


def _choices(report: Reply) -> list[str]:
    return [
        f"  With --{choice['option'].replace('_', '-')} {shlex.quote(choice['value'])}: {choice['reading']}"
        for choice in report["choices"]
    ]

"""`infer`: proposes a spec for a file, and stores nothing."""

from pathlib import Path
from typing import Literal

from cubemill.cli.options import LOCAL_SERVICE, NO_READ_FLAGS, AsJson, ReadFlags, ServiceOptions
from cubemill.cli.output import print_json, print_lines, print_notes
from cubemill.cli.progress import open_with_progress
from cubemill.cli.results import describe_choices
from cubemill.cli.yaml_output import yaml_lines


def infer(
    file: Path,
    /,
    *,
    name: str | None = None,
    kind: Literal["event", "dimension", "dataset"] = "event",
    keep: str | None = None,
    as_json: AsJson = False,
    read_flags: ReadFlags = NO_READ_FLAGS,
    service: ServiceOptions = LOCAL_SERVICE,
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
    keep
        Which of encoding, sheet, member, date_format and decimal the spec is to keep, separated by commas.
    """
    with service.connect() as client, open_with_progress(file) as content:
        fields = {**read_flags.fields(), "ingestion_type": kind, "ingestion_name": name, "keep": keep}
        proposal = client.send_dry_run("/spec/infer", file.name, content, fields)
    if as_json:
        print_json(proposal)
    else:
        print_lines(*yaml_lines(proposal["spec"]))
        print_notes(*proposal["notes"], *describe_choices(proposal))

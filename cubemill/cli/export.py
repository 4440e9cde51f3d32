"""`export`: writes what the service holds as a folder that `apply` reads."""

from pathlib import Path

from cubemill.cli.apply import secret_variables
from cubemill.cli.document_files import write_documents
from cubemill.cli.options import LOCAL_SERVICE, AsJson, ServiceOptions
from cubemill.cli.output import print_json, print_lines
from cubemill.core.text import pluralize


def export(
    folder: Path, /, *, overwrite: bool = False, as_json: AsJson = False, service: ServiceOptions = LOCAL_SERVICE
) -> None:
    """Write the specs, schedules, sources and sinks as files for apply. No secret is written.

    Parameters
    ----------
    folder
        It is made if it does not exist.
    overwrite
        Replace the files of an earlier export, and remove those of things that the service no longer has.
    """
    with service.connect() as client:
        reply = client.get("/export")
    written, removed = write_documents(folder, reply["documents"], "export", overwrite=overwrite)
    variables = secret_variables(document["content"] for document in reply["documents"])
    if as_json:
        paths = {"files": [str(path) for path in written], "removed": [str(path) for path in removed]}
        print_json(paths | {"variables": variables, "notes": reply["notes"]})
        return
    print_lines(*(f"removed {path}" for path in removed))
    print_lines(f"Exported {pluralize(len(written), 'file')} to {folder}.", *reply["notes"])
    if variables:
        print_lines("To apply them, set these variables to the secrets:", *(f"  {name}" for name in variables))

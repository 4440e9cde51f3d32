"""The command line. A command that needs the service imports it only when run, so that the others start quickly."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from http import HTTPStatus

from cyclopts import App, Group, Parameter

from cubemill.cli import (
    apply,
    backup,
    check,
    db_users,
    demo,
    export,
    files,
    import_cqube,
    infer,
    query,
    serve,
    sinks,
    sources,
    tokens,
    upload,
)
from cubemill.cli.output import print_error, print_notes
from cubemill.cli.results import Exit, print_choices
from cubemill.client import ErrorResponse
from cubemill.core.errors import CubemillError

app = App(
    name="cubemill",
    help="Schema-validated ingestion into Postgres.",
    help_epilogue="Exit codes: 0 done, 1 failed, 2 wrong usage, 3 done but some rows were rejected.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)

_COMMANDS: dict[str, list[Callable[..., object]]] = {
    "The service": [
        serve.serve,
        serve.worker,
        demo.demo,
        serve.db_url,
        backup.backup,
        backup.restore,
        serve.adopt_folder,
    ],
    "Specs": [infer.infer, apply.apply, export.export, import_cqube.import_cqube],
    "Data": [
        check.check,
        upload.upload,
        upload.reingest,
        files.run,
        files.files,
        files.errors,
        query.query,
        query.missing,
        query.unmatched,
        files.delete,
    ],
}
for _title, _commands in _COMMANDS.items():
    _group = Group.create_ordered(_title)
    for _position, _command in enumerate(_commands):
        app.command(_command, group=_group, sort_key=_position)
sources.sources.group = sinks.sinks.group = Group.create_ordered("Sources and sinks")
app.command(sources.sources)
app.command(sinks.sinks)
tokens.token.group = db_users.db_user.group = Group.create_ordered("Access")
app.command(tokens.token)
app.command(db_users.db_user)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # names and cells may be in any script, whatever the locale
    try:
        code = app(arguments) or Exit.DONE
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; without this, Python would try the pipe again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.FAILED
    except (CubemillError, OSError) as error:
        print_error(error)
        print_choices(error)
        if isinstance(error, ErrorResponse) and error.status == HTTPStatus.UNAUTHORIZED:
            print_notes("Give another with --token or CUBEMILL_TOKEN.")
        return Exit.FAILED
    return code

"""Running the command line as users do: in a shell, at a terminal, and as the docs show it."""

import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.harness import PATIENCE_SECONDS

ROOT = Path(__file__).parents[1]
CUBEMILL = [sys.executable, "-m", "cubemill"]

_BLOCK = re.compile(r"^```(sh|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_TYPED = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
_COMMAND = re.compile(r"^.+(?:\n +.+)*", re.MULTILINE)  # an indented line goes on with the one before
_SETUP = {"scripts/setup", ". .venv/bin/activate"}  # the tests run with these done
_DEFAULT_ADDRESS = re.compile(r"(http://)?(127\.0\.0\.1|localhost):3000")


def environment(**added):
    """With this Python's `cubemill` first on the path, and none of the caller's settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("CUBEMILL_")}
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{kept['PATH']}", **added}


@contextmanager
def at_a_terminal(*arguments, **added):
    """Gives the process, and a function that reads the screen up to some text, or else to the end."""
    ours, theirs = pty.openpty()
    command = [*CUBEMILL, *map(str, arguments)]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment(**added)) as process:
        os.close(theirs)

        def read(until=None):
            seen = b""
            with suppress(OSError):  # how Linux says that the other side has closed
                while not (until and until.encode() in seen) and (chunk := os.read(ours, 4096)):
                    seen += chunk
            return seen.decode()

        try:
            yield process, read
        finally:
            process.terminate()
            os.close(ours)


def commands_in(text):
    """Each command of the `sh` and `console` blocks, with the output shown for it (None in `sh`)."""
    for language, block in _BLOCK.findall(text):
        if language == "console":
            yield from _TYPED.findall(block)
        else:
            yield from ((command, None) for command in _COMMAND.findall(block))


def follow(text, folder):
    """Runs a page's commands in one shell, beside a copy of the examples, and gives what each printed.

    `cubemill serve` runs beside the shell, on a free port that stands in for 3000. Each command is held to
    the output shown, where `...` stands for anything. It may end with 3, for rejected rows, but must not fail.
    """
    shutil.copytree(ROOT / "examples", folder / "examples")
    commands = [(command, shown) for command, shown in commands_in(text) if command not in _SETUP]
    [serve] = [command for command, _ in commands if re.search(r"\bcubemill serve\b", command)]
    rest = [(command, shown) for command, shown in commands if command != serve]
    with _serving(serve, folder) as url:
        script = "".join(f"{_DEFAULT_ADDRESS.sub(url, command)}\nprintf '\\036%s\\036' $?\n" for command, _ in rest)
        shell = subprocess.run(
            ["sh", "-c", f"exec 2>&1\n{script}"],
            cwd=folder,
            env=environment(no_proxy="127.0.0.1"),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS * 3,
        )
    parts = shell.stdout.replace("\ufeff", "").split("\036")
    for (command, shown), printed, code in zip(rest, parts[:-1:2], parts[1::2], strict=True):
        assert code == "0" or (code == "3" and "cubemill " in command), f"{command}\n{printed}"
        if shown is not None:
            pattern = ".*".join(map(re.escape, shown.strip().split("...")))
            assert re.fullmatch(pattern, printed.strip(), re.DOTALL), f"{command}\n{printed}"
    return parts[:-1:2]


@contextmanager
def _serving(command, folder):
    with subprocess.Popen(
        ["sh", "-c", f"exec {command.rstrip(' &')}"],
        cwd=folder,
        env=environment(CUBEMILL_PORT="0"),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
            process.communicate(timeout=PATIENCE_SECONDS)

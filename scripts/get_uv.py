"""Puts the uv program at the given path, with pip if there is one and the standard library if not."""

import hashlib
import importlib.util
import io
import json
import platform
import subprocess
import sys
import urllib.parse
import urllib.request
import zipfile
from pathlib import Path

RELEASE = "https://pypi.org/pypi/uv/json"


def install_with_pip(target: Path) -> None:
    command = [
        "-m",
        "pip",
        "install",
        "--quiet",
        "--quiet",
        "--upgrade",
        "--target",
        str(target.parents[1]),
        "uv",
    ]
    subprocess.run([sys.executable, *command], check=True)


def unpack_from_wheel(target: Path) -> None:
    """Debian and Ubuntu ship Python with neither pip nor ensurepip."""
    system = "macosx" if sys.platform == "darwin" else "manylinux"
    with urllib.request.urlopen(RELEASE) as reply:
        files = json.load(reply)["urls"]
    wheel = next(f for f in files if system in f["filename"] and platform.machine() in f["filename"])
    with urllib.request.urlopen(urllib.parse.urljoin(RELEASE, wheel["url"])) as reply:
        content = reply.read()
    if hashlib.sha256(content).hexdigest() != wheel["digests"]["sha256"]:
        sys.exit("The download of uv is damaged; try again.")
    archive = zipfile.ZipFile(io.BytesIO(content))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(archive.read(next(name for name in archive.namelist() if name.endswith("/scripts/uv"))))
    target.chmod(0o755)


if __name__ == "__main__":
    install = install_with_pip if importlib.util.find_spec("pip") else unpack_from_wheel
    install(Path(sys.argv[1]))

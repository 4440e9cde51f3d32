"""Rejected rows, opened and saved in a real LibreOffice."""

import io
import os
import shutil
import subprocess
import zipfile

import pytest

from tests.faults.rig import long
from tests.ingestion.corrections.sheets import answer, download, edited
from tests.ingestion.corrections.test_restore import COLUMNS, CORRECTED, RECORD, ROWS, TYPED

pytestmark = [long, pytest.mark.skipif(not (shutil.which("soffice") or os.environ.get("CI")), reason="no LibreOffice")]

SETTINGS = """<oor:items xmlns:oor="http://openoffice.org/2001/registry"><item oor:path="/org.openoffice.Setup/L10N">
<prop oor:name="ooSetupSystemLocale"><value>{}</value></prop></item></oor:items>"""
# A comma, a quote and UTF-8; on opening, dates and other special numbers are detected, as they are when typed.
OPEN_CSV = "--infilter=CSV:44,34,76,1,,0,false,true"
FILTERS = {"csv": "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true", "xlsx": "xlsx"}


def saved_by_libreoffice(content, opened, saved, locale, folder):
    (folder / "user").mkdir()
    (folder / "user/registrymodifications.xcu").write_text(SETTINGS.format(locale))
    path = folder / f"errors.{opened}"
    path.write_bytes(content)
    command = ["soffice", f"-env:UserInstallation={folder.as_uri()}", "--headless"]
    if opened == "csv":
        command.append(OPEN_CSV)
    subprocess.run(
        [*command, "--convert-to", FILTERS[saved], "--outdir", folder / "out", path], check=True, timeout=180
    )
    return (folder / "out" / f"errors.{saved}").read_bytes()


def edited_workbook(content, changes):
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(result, "w") as target:
        for name in source.namelist():
            part = source.read(name)
            for old, new in changes.items():
                part = part.replace(f"<t>{old}</t>".encode(), f"<t>{new}</t>".encode())
            target.writestr(name, part)
    return result.getvalue()


@pytest.mark.parametrize("saved", ["csv", "xlsx"])
@pytest.mark.parametrize("opened", ["csv", "xlsx"])
@pytest.mark.parametrize("locale", ["en-IN", "en-US"])
def test_rejected_rows_survive(service, tmp_path, locale, opened, saved):
    name = service.register(RECORD)
    sheet = download(service, service.load(name, ROWS), opened)
    edit = edited if opened == "csv" else edited_workbook
    typed = {"en-IN": "7 May 2025", "en-US": "May 7, 2025"}[locale]
    content = saved_by_libreoffice(edit(sheet, TYPED | {"soon": typed}), opened, saved, locale, tmp_path)

    entry = service.load(name, content, file_name=f"errors.{saved}")
    if opened == saved == "csv":  # the typed date is rewritten and the ISO ones are not, so nothing shows its order
        assert b",731," in content
        assert {"en-IN": b",07/05/25,", "en-US": b",05/07/25,"}[locale] in content
        assert entry["error_code"] == "ambiguous_date"
        entry = answer(service, entry, ["7 May" in choice["label"] for choice in entry["choices"]].index(True))
    assert service.rows(name, COLUMNS) == CORRECTED, entry

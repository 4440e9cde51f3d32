"""Rejected rows keep their values through a spreadsheet, and what is typed into them is read as it was meant."""

import io
import zipfile
from decimal import Decimal

import pytest

from cubemill.cli import main
from tests.harness import schema
from tests.ingestion.corrections.sheets import answer, download, edited, rows_in, workbook
from tests.ingestion.receive.test_inbox import drop, folder_for

RECORD = schema(["id"], id="string", day="date", share="number", note="string", n="integer")
COLUMNS = "id, day::text, share, note, n"
ROWS = """id,day,share,note,n
00731,2025-04-06,0.12345678901234567890,true,two
272501234567891234,2025-04-25,1.50,=1+1,three
00733,soon,1.234,1-2,4
"""
CORRECTED = [
    ("00731", "2025-04-06", Decimal("0.12345678901234567890"), "true", 2),
    ("00733", "2025-05-07", Decimal("1.234"), "1-2", 4),
    ("272501234567891234", "2025-04-25", Decimal("1.50"), "=1+1", 3),
]
TYPED = {"two": "2", "three": "3"}
ANYWHERE = TYPED | {"00731": "731", "00733": "733", "272501234567891234": "2.72501E+17", "true": "TRUE"}
US = ANYWHERE | {"2025-04-06": "4/6/2025", "2025-04-25": "4/25/2025", "soon": "5/7/2025", "1.50": "1.5", "1-2": "2-Jan"}
INDIA = ANYWHERE | {"2025-04-06": "06/04/25", "2025-04-25": "25/04/25", "soon": "07/05/25", "'=1+1": "=1+1"}
GERMANY = ANYWHERE | {"2025-04-06": "06.04.2025", "soon": "07.05.2025", "1.50": "1,5", "1.234": "1234"}


@pytest.fixture
def name(service):
    return service.register(RECORD)


@pytest.mark.parametrize(("changes", "delimiter"), [(US, ","), (INDIA, ","), (GERMANY, ";")])
def test_untouched_cells_keep_their_values_and_show_how_to_read_the_others(service, name, changes, delimiter):
    sheet = download(service, service.load(name, ROWS))
    entry = service.load(name, edited(sheet, changes, delimiter=delimiter, order=reversed))
    assert service.rows(name, COLUMNS) == CORRECTED, entry


def test_by_the_inbox(service, name):
    sheet = download(service, service.load(name, ROWS))
    drop(folder_for(service, name), "errors.csv", edited(sheet, US).decode())
    service.run(name)
    assert service.rows(name, COLUMNS) == CORRECTED


def test_by_the_command_line(service, name, tmp_path, monkeypatch):
    monkeypatch.setenv("CUBEMILL_DATA_DIR", str(service.data_dir))
    original = service.load(name, ROWS)
    book, sheet = tmp_path / "errors.xlsx", tmp_path / "errors.csv"
    for path in (book, sheet):
        assert main(["errors", str(original["pid"]), "--output", str(path)]) == 0
    sheet.write_bytes(edited(sheet.read_bytes(), INDIA))
    assert zipfile.is_zipfile(book)
    assert main(["upload", str(sheet), "--to", name]) == 0
    service.run(name)
    assert service.rows(name, COLUMNS) == CORRECTED


def test_a_typed_date_asks_if_nothing_shows_its_order(service, name):
    sheet = download(service, service.load(name, "id,day\na,25/04/2025\nb,soon\n"))
    asked = service.load(name, edited(sheet, {"soon": "4/6/2025"}))
    assert [choice["label"] for choice in asked["choices"]] == ["4/6/2025 is 4 June 2025", "4/6/2025 is 6 April 2025"]
    answer(service, asked, 1)
    assert service.rows(name, "day::text") == [("2025-04-06",), ("2025-04-25",)]


def test_day_and_month_may_be_swapped_on_purpose(service, name):
    sheet = download(service, service.load(name, ROWS))
    service.load(name, edited(sheet, US | {"2025-04-06": "6/4/2025"}))
    assert service.rows(name, "id, day::text")[0] == ("00731", "2025-06-04")


@pytest.mark.parametrize("saved", ["732", "2.72502E+11"])
def test_a_typed_code_that_has_lost_digits_asks(service, name, saved):
    sheet = download(service, service.load(name, ROWS))
    asked = service.load(name, edited(sheet, US | {"00731": saved}))
    assert (asked["error_code"], service.rows(name, "id")) == ("unchecked_correction", [])


def test_the_workbook_is_all_text_and_can_be_sent_as_it_is(service):
    texts = ["00731", "=1+1", "'=x", "'x", "2025-04-06", "<r><t>x</t></r>", "a\nb", "http://x"]
    read = {"header_row": 2, "delimiter": ";", "sheet": "Data"}
    name = service.register(schema(id="string", n={"type": "integer", "maximum": 0}), read=read)
    original = service.load(name, "Title\nid;n\n" + "".join(f'"{text}";1\n' for text in texts))
    book = download(service, original, "xlsx")
    cells = zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet1.xml").decode()
    assert cells.count("<c ") == cells.count('t="inlineStr"') > 0
    service.call("PUT", f"/spec/event/{name}", {"schema": schema(id="string", n="integer"), "read": read})
    assert service.load(name, book, file_name="errors.xlsx")["parent"] == original["pid"]
    assert sorted(service.rows(name, "id")) == sorted((text,) for text in texts)


def test_in_a_workbook_a_number_was_rewritten_and_text_was_typed(service, name):
    pid = service.load(name, "id,n\n007,x\n008,x\n")["pid"]
    book = workbook(rows=[["_parent", "id", "n", "_row"], [pid, 7, 1, 2], [pid, "8", 2, 3]])
    service.load(name, book, file_name="errors.xlsx")
    assert service.rows(name, "id, n") == [("007", 1), ("8", 2)]


def test_formulas_stay_text_and_come_back_as_they_were(service, name):
    ids = ["=1+1", "+x", "-x", "@x", "'=x", "'x", "-5"]
    sheet = download(service, service.load(name, "id,n\n" + "".join(f"{each},bad\n" for each in ids)))
    assert [row["id"] for row in rows_in(sheet)] == ["'=1+1", "'+x", "'-x", "'@x", "''=x", "'x", "-5"]
    service.load(name, edited(sheet, {"bad": "1"}))
    assert sorted(service.rows(name, "id")) == sorted((each,) for each in ids)


def test_a_correction_loads_whatever_the_specs_read_says(service):
    read = {"delimiter": ";", "encoding": "cp1252", "decimal": ",", "date_format": "%m/%d/%y", "header_row": 2}
    read |= {"data_row": 4, "columns": {"When": "day", "note": None, "Who": "id"}, "max_invalid": 5}
    name = service.register(RECORD, read=read)
    original = service.load(name, "Title\nWhen;share;Who;n\nunits\n01/02/24;1,234;José;bad\n".encode("cp1252"))
    [row] = rows_in(download(service, original))
    assert row["_parent"] == str(original["pid"])
    service.load(name, edited(download(service, original), {"bad": "5"}))
    assert service.rows(name, COLUMNS) == [("José", "2024-01-02", Decimal("1.234"), None, 5)]


@pytest.mark.parametrize("proof", ["1,5", "1"])
def test_a_typed_number_asks_unless_the_original_had_decimal_points(service, name, proof):
    entry = service.load(name, f"id;share;n\na;{proof};1\nb;2.500 kg;2\n")
    entry = service.load(name, download(service, entry))  # and through a second round
    asked = service.load(name, edited(download(service, entry), {"2.500 kg": "2.500"}))
    assert asked["error_code"] == "ambiguous_decimal"
    answer(service, asked, 1)
    assert service.rows(name, "id, share")[1] == ("b", 2500)


def test_a_correction_keeps_the_forms_options_and_the_order_of_its_dates(service):
    name = service.register(schema(at="date-time", n="integer"))
    original = service.load(
        name, "at,n\n02/13/2024 09:00,1\n01/02/2024 09:61,x\n", timezone="Asia/Kolkata", null_values="NA"
    )
    sheet = edited(download(service, original), {"01/02/2024 09:61": "01/02/2024 09:00", "x": "NA"})
    assert service.upload(name, sheet, path="/ingestion/validate")["rows"] == [
        {"at": "2024-01-02T09:00:00+05:30", "n": None}
    ]
    [row] = service.upload(name, sheet, path="/ingestion/validate", timezone="Asia/Dubai")["rows"]
    assert row["at"] == "2024-01-02T09:00:00+04:00"


def test_reshaped_rows_are_not_reshaped_again_but_typed_words_are_mapped(service):
    read = {"unpivot": {"names_to": "subject", "values_to": "n"}, "map": {"id": {"a": "b", "b": "c"}, "n": {"nil": 0}}}
    name = service.register(schema(["id", "subject"], id="string", subject="string", n="integer"), read=read)
    original = service.load(name, "id,art,maths,hindi\na,one,two,3\n")
    assert (original["error"], original["error_data_count"]) == (None, 2)
    assert service.load(name, edited(download(service, original), {"two": "nil"}))["error"] is None
    assert service.rows(name, "id, subject, n") == [("b", "hindi", 3), ("b", "maths", 0)]
    assert [row["subject"] for row in rows_in(download(service, original))] == ["art"]


def test_a_long_number_that_a_workbook_rounded_is_restored_or_else_stays_rejected(service, name):
    pid = service.load(name, "id,n\n272501234567891234,x\n1,x\n")["pid"]
    rows = [["_parent", "id", "n", "_row"], [pid, 272501234567891000, 1, 2], [pid, 372501234567891000, 2, 3]]
    first = answer(service, service.load(name, workbook(rows=rows), file_name="errors.xlsx"))
    assert service.load(name, download(service, first))["error_data_count"] == 1
    assert service.rows(name, "id") == [("272501234567891234",)]


def test_rows_that_the_first_release_stored_with_decimal_commas(service, name):
    original = service.load(name, "id;share;n\na;1,234;x\nb;2,500;y\nc;1,5;1\n")
    service.wait_for(original["pid"], "Archived")
    parent = f'"{original["pid"]} {{""spelt"":{{""share"":"",""}}}}"'
    stored = (
        f'\ufeff_parent,id,share,n,_surplus,_row,_errors\n{parent},a,"1,234",x,,2,\n{parent},b,"2,500",y,,3,\n'.encode()
    )
    (service.data_dir / "error-files" / original["system_file_name"].replace(".csv", ".errors.csv")).write_bytes(stored)
    service.sql(
        "UPDATE ingestion.file_tracker SET resolved_options = NULL, "
        "tally = tally || jsonb_build_object('rejects_size', $2::int) WHERE pid = $1",
        original["pid"],
        len(stored),
    )
    service.load(name, edited(stored, {"x": "1", "y": "2", "1,234": "1234", "2,500": "2,750"}))
    assert service.rows(name, "share") == [(Decimal("1.234"),), (Decimal("1.5"),), (Decimal("2.75"),)]

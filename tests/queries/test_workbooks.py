"""Exports as xlsx, read back from the workbook's own XML."""

import io
import zipfile
from decimal import Decimal
from xml.etree import ElementTree

from tests.harness import schema
from tests.queries.test_queries import exported, loaded


def cells(content):
    """Each row's cells as (type, text, number format)."""
    with zipfile.ZipFile(io.BytesIO(content)) as workbook:
        sheet = ElementTree.fromstring(workbook.read("xl/worksheets/sheet1.xml"))
        styles = ElementTree.fromstring(workbook.read("xl/styles.xml"))
    codes = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind(".//{*}numFmt")}
    formats = [codes.get(each.get("numFmtId")) for each in styles.find("{*}cellXfs")]
    assert sheet.find(".//{*}f") is None, "a formula"
    return [
        [(cell.get("t", "n"), "".join(cell.itertext()), formats[int(cell.get("s", 0))]) for cell in row]
        for row in sheet.iterfind(".//{*}row")
    ]


def column(service, type, values):
    name = loaded(service, schema(value=type), [{"value": value} for value in values])
    _, *rows = cells(exported(service, name, "xlsx"))
    return [cell for [cell] in rows]


def test_text_stays_text(service):
    texts = [
        "00731",
        "=1+1",
        "{=A1}",
        "http://a.example",
        "1e5",
        " a ",
        "<r><t>x</t></r></is><f>1</f><is><r></r>",
        "<r>",
    ]
    assert [cell[:2] for cell in column(service, "string", texts)] == [("inlineStr", text) for text in texts]


def test_a_number_that_a_cell_would_round_is_text(service):
    fitting = ["9.95", "-123456789012345", "0.000123456789012345"]
    too_long = ["9007199254740993", "0.1000000000000000000001"]
    written = column(service, "number", map(Decimal, fitting + too_long))
    assert [cell[:2] for cell in written] == [("n", n) for n in fitting] + [("inlineStr", n) for n in too_long]


def test_dates_and_times_are_dates_where_a_cell_can_hold_them(service):
    day, early = column(service, "date", ["2023-02-13", "1899-12-31"])
    assert (day, early[:2]) == (("n", "44970", "yyyy-mm-dd"), ("inlineStr", "1899-12-31"))
    noon, exact = column(service, "date-time", ["2023-02-13T17:30:00+05:30", "2023-02-13T12:00:00.000001Z"])
    assert noon == ("n", "44970.5", 'yyyy-mm-dd hh:mm:ss "UTC"')
    assert exact[:2] == ("inlineStr", "2023-02-13T12:00:00.000001+00:00")


def test_what_a_sheet_cannot_hold_is_refused_and_not_cut(service):
    def refusal(name):
        return service.call("POST", "/query", {"name": name}, format="xlsx", status=400)["message"]

    assert "32,767 characters" in refusal(loaded(service, schema(note="string"), [{"note": "a" * 32_768}]))
    name = service.register(schema(n="integer"))
    service.sql(f"INSERT INTO ingestion.{name} SELECT n, 1, 1 FROM generate_series(1, 1048576) AS n")
    assert "1,048,575 rows" in refusal(name)
    assert len(cells(exported(service, name, "xlsx", limit=2))) == 3
    service.call("DELETE", f"/spec/event/{name}", drop_data=True)


def test_a_rate_is_a_number_and_a_time_is_in_the_querys_zone(service):
    records = [{"at": "2025-03-01T18:30:00Z", "n": n} for n in (1, 0, 0)]
    name = loaded(service, schema(at="date-time", n="integer"), records)
    query = {"name": name, "group_by": ["at"], "measures": {"mean": {"avg": "n"}}, "timezone": "Asia/Kolkata"}
    _, [time, mean] = cells(service.http.post("/query?format=xlsx", json=query).content)
    assert time == ("n", "45718", 'yyyy-mm-dd hh:mm:ss "Asia/Kolkata"')  # midnight on 2 March
    assert mean[:2] == ("n", "0.333333333333333")

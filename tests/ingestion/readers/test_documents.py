"""XML, web pages and PDFs."""

import io

import polars as pl
import pytest
from reportlab.platypus import PageBreak, SimpleDocTemplate, Table

from cubemill.core.errors import Invalid
from cubemill.core.serialization import decode_json
from tests.harness import schema

RECORD = schema(["id", "name"], id="integer", name="string")


def test_xml_cells_are_attributes_and_children_in_any_namespace(load):
    content = """<?xml version="1.0" encoding="ISO-8859-1"?><r xmlns="urn:x"><meta><by>x</by></meta><schools>
      <school id="1"><name>Éc<!-- a remark -->ole &amp; <![CDATA[<b>]]></name><more><t>a</t><t>b</t></more></school>
      <school id="x"><name>B</name></school></schools></r>""".encode("latin-1")
    [(number, name, more)], rejected = load(schema(id="integer", name="string", more="object"), "a.xml", content)
    assert (number, name, decode_json(more), rejected) == (1, "École & <b>", {"t": ["a", "b"]}, [2])


def test_xml_with_several_lists_needs_record_path(load):
    content = '<r><old><s id="1" name="A"/></old><new><s id="2" name="B"/><s id="3" name="C"/></new></r>'
    assert all(word in load(RECORD, "a.xml", content) for word in ("several lists", "r.old.s", "r.new.s"))
    for path in ("r.new.s", "new.s", "new"):
        assert load(RECORD, "a.xml", content, record_path=path) == ([(2, "B"), (3, "C")], [])


def test_xml_with_entities_is_refused(batches, tmp_path):
    (tmp_path / "private").write_text("private")
    doubling = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(12)) + '<!ENTITY e12 "x">'
    for entities in (doubling, f'<!ENTITY e0 SYSTEM "{(tmp_path / "private").as_uri()}">'):
        with pytest.raises(Invalid, match="entit"):
            batches("a.xml", f"<!DOCTYPE r [{entities}]><r><s><name>&e0;</name></s></r>".encode())


def test_html_spans_never_shift_cells(load):
    content = """<table><tr><td>Menu<td><table>
      <tr><th colspan=3>Schools
      <tr><th>Name<th>Id<th>Note
      <tr><td rowspan=2>St.<br>Mary<script>x</script><td><b>1</b><td>a
      <tr><td>2<td>b
      <tr><td colspan=2>3<td>c</table></table>"""
    record = schema(["id", "name"], id="integer", name="string", note="string")
    assert load(record, "a.htm", content) == ([(1, "St. Mary", "a"), (2, "St. Mary", "b"), (3, "3", "c")], [])


def test_xml_that_marks_a_value_as_null_has_none(load):
    content = '<r xmlns:m="urn:m"><s><id>1</id><name m:null="true"/></s><s id="2"><name m:null="false">A</name></s></r>'
    assert load(schema(id="integer", name="string"), "a.xml", content) == ([(1, None), (2, "A")], [])


def test_html_tables_are_named_by_number(load):
    content = "".join(f"<table><tr><td>id<td>name<tr><td>{n}<td>A</table>" for n in (7, 8))
    assert "Several tables" in load(RECORD, "a.html", content)
    assert load(RECORD, "a.html", content, sheet="2") == ([(8, "A")], [])


def test_html_that_spans_without_end_is_refused(batches):
    with pytest.raises(Invalid, match="colspan"):
        batches("a.html", b"<table><tr><td rowspan=0 colspan=900>x" + b"<tr>" * 50_000)


def pdf(*pages, ruled=True, **options):
    content, style = io.BytesIO(), [("GRID", (0, 0), (-1, -1), 0.5, "black")] * ruled
    parts = [part for rows in pages for part in (Table(rows, style=style), PageBreak())]
    SimpleDocTemplate(content, **options).build(parts)
    return content.getvalue()


def test_a_pdf_table_goes_on_under_its_repeated_header(load, written):
    rows = [(n, f"School {n}") for n in range(60)]
    assert load(RECORD, "a.pdf", written(pl.DataFrame(rows, ["id", "name"], orient="row"), "pdf")) == (rows, [])


def test_a_pdf_table_goes_on_with_no_header_but_not_into_another_table(load):
    content = pdf([["id", "name"], [1, "St.\nMary"]], [[2, "B"], ["x", "C"]], [["Year", "Officer"], [2024, "D"]])
    assert load(RECORD, "a.pdf", content) == ([(1, "St. Mary"), (2, "B")], [4])


def test_a_pdf_with_no_ruled_table_or_with_a_password_is_refused(batches):
    rows = [["id", "name"], [1, "A"]]
    with pytest.raises(Invalid, match="ruled"):
        batches("a.pdf", pdf(rows, ruled=False))
    with pytest.raises(Invalid, match="password"):
        batches("a.pdf", pdf(rows, encrypt="secret"))

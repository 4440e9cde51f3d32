"""Downloading rejected rows, editing them, and sending them again."""

import csv
import io

import xlsxwriter


def download(service, entry, extension="csv"):
    reply = service.http.get(f"/ingestion/files/{entry['pid']}/errors.{extension}")
    assert reply.status_code == 200, reply.text
    return reply.content


def rows_in(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def edited(content, changes, *, delimiter=",", order=list):
    """The CSV with each cell that is a key of `changes` replaced."""
    header, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig")))
    text = io.StringIO()
    rows = [[changes.get(cell, cell) for cell in row] for row in order(rows)]
    csv.writer(text, delimiter=delimiter).writerows([header, *rows])
    return text.getvalue().encode()


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def answer(service, entry, choice=0):
    """Takes one of the entry's choices, and gives the new file's entry."""
    pid = service.call("POST", f"/ingestion/files/{entry['pid']}/reingest", entry["choices"][choice]["options"])["pid"]
    service.run(entry["ingestion_name"])
    return service.entry(pid)

"""CSV that was not quite written by the rules: cells never shift, and rows never merge."""

import pytest

from cubemill.ingestion.readers import csv
from tests.harness import schema
from tests.ingestion.parse.questions import answers
from tests.ingestion.validated import validated

BOOKS = schema(["title"], title="string", author="string", shelf="string")


@pytest.mark.parametrize(
    ("text", "rejected"),
    [
        ("title,author,shelf\nGitanjali,Tagore,A\nGuns,Germs,Diamond,\n", [3]),
        ('title;author;shelf\r\n"Godan";9" Premchand;\r\nGuns;Germs;;\r\n;;;;\r\n', [3]),
        ("title\tauthor\tshelf\nGodan\tPremchand\t\nGuns\tGerms\tDiamond\t\n", [3]),
        ("title,author,shelf,,\nGodan,Premchand,,,\nGuns,Germs,Diamond,,,\n", [3]),
        ("title,author,shelf\nGuns, Germs,Diamond,\n", [2]),
        ("title,author,shelf\n" + "Godan,Premchand,,\n" * 3 + "Guns,Germs,Diamond,,\n", [5]),
        ("title,author,shelf\nGodan,Premchand,B,\nGitanjali,Tagore,A,\n", []),
        ("title, author, shelf\nGodan, Premchand, B,\n", []),
    ],
)
def test_a_row_with_more_cells_than_the_others_is_rejected(text, rejected):
    result = validated(BOOKS, text)
    assert result.rejected == rejected
    assert {row[0] for row in result.rows} <= {"Godan", "Gitanjali"}


@pytest.mark.parametrize("text", ['title,author\n"Godan,Premchand\nGora",Tagore\n', 'title\n"Godan\nGora"\n'])
def test_stray_quotes_ask_in_a_narrow_file(text):
    assert [len(result.rows) for result in answers(BOOKS, text, "stray_quotes")] == [2, 1]


@pytest.mark.parametrize("block_bytes", [7, 1 << 20])
def test_quotes_may_be_escaped_with_a_backslash(block_bytes, monkeypatch):
    monkeypatch.setattr(csv, "BLOCK_BYTES", block_bytes)
    result = validated(BOOKS, 'title;author\n"Say \\"no\\"; twice";Rao\n"6\\" nails";"a\\\\"\n')
    assert result.rows == [('Say "no"; twice', "Rao"), ('6" nails', "a\\")]


def test_a_backslash_in_valid_csv_is_a_character():
    assert validated(BOOKS, 'title,shelf\n"a\\""b","D:\\books\\"\n').rows == [('a\\"b', "D:\\books\\")]


@pytest.mark.parametrize("block_bytes", [7, 1 << 20])
@pytest.mark.parametrize("end", ["\n", ";;\r\n"])
def test_whole_rows_may_be_quoted_as_one_cell(block_bytes, end, monkeypatch):
    monkeypatch.setattr(csv, "BLOCK_BYTES", block_bytes)
    lines = ['"Stock ""2024"""', '"title,""author"""', '"""Guns, Germs"",Diamond"', '",x"', '"Gora,Tagore"']
    result = validated(BOOKS, end.join(lines))
    assert (result.rows, result.rejected) == ([("Guns, Germs", "Diamond"), ("Gora", "Tagore")], [4])


def test_one_quoted_column_stays_one_column():
    assert validated(BOOKS, '"title"\n"Guns, Germs"\n').rows == [("Guns, Germs",)]


@pytest.mark.parametrize(
    ("rows", "titles"),
    [
        ('Gora,Tagore\n"""Guns, Germs"",Diamond"\n', ["Gora", "Guns, Germs"]),
        ('"Gora,Tagore"\n"Godan,Premchand"\n', ["Gora", "Godan"]),
        ('Gora,Tagore\n"Guns, Germs"\n', ["Gora", "Guns, Germs"]),
        ('"Guns, Germs",\n"Eats, ""Shoots""",\n', ["Guns, Germs", 'Eats, "Shoots"']),
    ],
)
def test_rows_may_be_quoted_whole_below_a_plain_header(rows, titles):
    assert [row[0] for row in validated(BOOKS, f"title,author\n{rows}").rows] == titles

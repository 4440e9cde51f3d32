"""Two ways of quoting that are not RFC 4180, and how their text is rewritten so that it is."""

import re

import polars as pl

from cubemill.ingestion.readers.csv_split import Dialect

_LINES_SAMPLED = 1000
_QUOTED_LINE = re.compile(r'(?<![^\r\n])"([^"\r\n]*(?:""[^"\r\n]*)*)"[,;\t]*(?![^\r\n])')


def unquote_lines(text: str) -> str:
    """Undoes what a spreadsheet does when it has taken each line for one cell: `"7,North,12"`."""
    return _QUOTED_LINE.sub(lambda found: found[1].replace('""', '"'), text)


def has_quoted_rows(text: str, dialect: Dialect, width: int) -> bool:
    """Whether the lines below a plain header are quoted whole. A spreadsheet quotes only those that had a quote."""
    if width == 1 or dialect.quote != '"' or '"' not in text:
        return False
    top = "".join(text.splitlines(keepends=True)[:_LINES_SAMPLED])
    if '"' in _QUOTED_LINE.sub("", top):
        return False
    lines = [found for found in _QUOTED_LINE.finditer(top) if found[1]]
    rows = [next(dialect.rows(unquote_lines(found[0]))) for found in lines]
    are_whole_rows = all(len(row) == width for row in rows) and all(found[0].endswith('"') for found in lines)
    cannot_be_single_cells = any('""' in found[1] for found in lines) or len(lines) == len(top.strip().splitlines()) > 1
    return are_whole_rows and cannot_be_single_cells


def has_backslash_escapes(block: str, dialect: Dialect) -> bool:
    r"""Whether the text has cells such as `"the \"big\" hall"`, and makes sense in no other way.

    A path such as `"C:\data\"` is valid as it stands, so its backslash is a character.
    """
    if "\\" not in block:  # one character is found far faster than two
        return False
    if not dialect.quote or f"\\{dialect.quote}" not in block:
        return False
    d = rf"\x{ord(dialect.delimiter):02x}"
    q = rf"\x{ord(dialect.quote):02x}"

    def fits(inside_quotes: str) -> bool:
        opened = f" *{q}{inside_quotes}"
        cell = rf"(?:{opened}{q} *|(?: *[^ {q}{d}\r\n][^{d}\r\n]*)? *)"
        return bool(pl.Series([block]).str.contains(rf"(?s)\A(?:{cell}[{d}\r\n])*(?:{opened})?\z").item())

    return not fits(f"(?:[^{q}]|{q}{q})*") and fits(rf"(?:[^{q}\\]|\\.)*")


def without_backslash_escapes(text: str, quote: str) -> str:
    return "\\".join(part.replace(f"\\{quote}", quote * 2) for part in text.split("\\\\"))

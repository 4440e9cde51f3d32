"""The option `map`: a column's own words, such as हाँ and नहीं, are replaced by the values that they stand for."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from cubemill.core.serialization import as_cell
from cubemill.ingestion.readers.base import Cells, ReadContext, Table
from cubemill.ingestion.reshape.columns import positions_of, with_batches


def mapped(table: Table, context: ReadContext) -> Table:
    by_position = {
        position: words
        for field, words in (context.options.map or {}).items()
        for position in positions_of(field, table, context)
    }
    if not by_position:
        return table

    def translate(batches: Iterable[Cells]) -> Iterator[Cells]:
        for cells in batches:
            for position, words in by_position.items():
                cells = translated(cells, position, words)
            yield cells

    return with_batches(table, translate)


def translated(cells: Cells, position: int, words: Mapping[str, object]) -> Cells:
    """A cell matches the word that it equals or, failing that, the only one that it equals in another letter case."""
    words = {_plain(word): value for word, value in words.items()}
    lowered = [word.lower() for word in words]
    in_any_case = {word.lower(): value for word, value in words.items() if lowered.count(word.lower()) == 1}
    column = cells.columns[position].fill_null("")
    found = {}
    for cell in column.unique():
        text = _plain(cell)
        if text in words:
            found[cell] = words[text]
        elif text.lower() in in_any_case:
            found[cell] = in_any_case[text.lower()]
    if not found:
        return cells

    columns = list(cells.columns)
    columns[position] = column.replace(list(found), [as_cell(value) or "" for value in found.values()])
    exact = column.is_in([cell for cell, value in found.items() if isinstance(value, float)])
    if position in cells.exact:
        exact |= cells.exact[position].fill_null(False) & ~column.is_in(list(found))
    errors = dict(cells.errors)
    if position in errors:  # `#N/A` may be mapped too
        errors[position] = errors[position] & ~column.is_in(list(found))
    return replace(cells, columns=columns, exact={**cells.exact, position: exact}, errors=errors)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())

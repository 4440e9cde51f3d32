"""XML: each record is an element, and its attributes and children are its cells. Nothing is expanded or fetched."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import IO, Any, BinaryIO, Literal

import polars as pl
from lxml import etree
from lxml.etree import _Element as Element

from cubemill.core.errors import Invalid
from cubemill.core.serialization import as_cell
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, row_numbers
from cubemill.spec.names import format_list

_BATCH_RECORDS = 20_000
_MOST_PATHS = 10_000
_SCHEMA_HINT = "{http://www.w3.org/2001/XMLSchema-instance}"


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    fields, counts = _survey(content, context)
    path = _record_path(fields, counts, context)
    names = list(fields[path])

    def batches() -> Iterator[Cells]:
        records, row = _records(content, path), 1
        while batch := list(islice(records, _BATCH_RECORDS)):
            columns = [pl.Series([as_cell(each.get(name)) for each in batch], dtype=pl.String) for name in names]
            yield Cells(columns, row_numbers(row, len(batch)))
            row += len(batch)

    return [Table(names, batches, notes=[f"The records are the elements at {path}."])]


def elements(content: IO[bytes], tags: Sequence[str]) -> Iterator[Element]:
    """The elements with these tags, each as it ends."""
    return (element for _, element in _events(content, ["end"], tags))


def forget(element: Element) -> None:
    """Frees an element that has been read, and those before it."""
    element.clear()
    while (parent := element.getparent()) is not None and element.getprevious() is not None:
        del parent[0]


def _events(
    content: IO[bytes], events: Sequence[Literal["start", "end"]], tags: Sequence[str] | None = None
) -> Iterator[tuple[str, Element]]:
    content.seek(0)
    parser = etree.iterparse(
        content, events, tag=tags, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        for event, element in islice(parser, 1):
            if element.getroottree().docinfo.doctype:
                raise Invalid("The XML has a DOCTYPE, and so may use entities, which are never expanded. Remove it")
            yield event, element
        yield from parser
    except etree.XMLSyntaxError as error:
        raise Invalid(f"The file is not well-formed XML: {error.msg}") from None


def _survey(content: BinaryIO, context: ReadContext) -> tuple[dict[str, dict[str, None]], Counter[str]]:
    """By dotted path: the attributes and children that its elements have, and how many of them there are."""
    fields: dict[str, dict[str, None]] = defaultdict(dict)
    counts: Counter[str] = Counter()
    open_paths: list[str] = []
    settings = context.settings
    for event, element in _events(content, ["start", "end"]):
        if event == "end":
            open_paths.pop()
            forget(element)
            continue
        path = name = _local(element.tag)
        if open_paths:
            fields[open_paths[-1]][name] = None
            path = f"{open_paths[-1]}.{name}"
        open_paths.append(path)
        counts[path] += 1
        if element.attrib:
            fields[path].update((attribute, None) for attribute, _ in _attributes(element))
        if len(open_paths) > settings.max_nesting:
            raise Invalid(settings.limit_message("max_nesting", "The XML's nesting"))
        if len(counts) > _MOST_PATHS:
            raise Invalid(f"The XML has more than {_MOST_PATHS:,} kinds of element; give all records the same tag")
    return {path: names for path, names in fields.items() if names}, counts


def _record_path(fields: Mapping[str, Mapping[str, None]], counts: Counter[str], context: ReadContext) -> str:
    matcher, stated = context.matcher, context.options.record_path
    repeated = [path for path in fields if counts[path] > 1]
    fitting = [path for path in fields if matcher.columns and matcher.fits(list(fields[path]))]
    if stated:
        found = [path for path in fields if f".{path}".endswith(f".{stated}")]
        items = [f"{path}.{name}" for path in found if path not in fitting for name in fields[path]]
        if len(items) == 1 and items[0] in fields:  # it names the list rather than its items
            found = items
    else:
        outermost = [path for path in repeated if not any(path.startswith(f"{outer}.") for outer in repeated)]
        wrappers = [path for path in fitting if any(inner.startswith(f"{path}.") for inner in fitting)]
        found = [path for path in fitting if path in repeated or path not in wrappers] or outermost or list(fields)[-1:]
    if len(found) == 1:
        return found[0]
    if not fields:
        raise Invalid("The XML has no records: no element has attributes or children")
    problem = f"record_path '{stated}' does not name one kind of element" if stated else "The XML has several lists"
    raise Invalid(f"{problem}. Set record_path to one of {format_list(found or repeated or fields)}")


def _records(content: BinaryIO, path: str) -> Iterator[dict[str, Any]]:
    tags = [f"{{*}}{path.split('.', dots)[-1]}" for dots in range(path.count(".") + 1)]  # a tag may hold dots too
    for element in elements(content, tags):
        if ".".join(_local(each.tag) for each in reversed([element, *element.iterancestors()])) == path:
            yield _fields(element)
            forget(element)


def _fields(element: Element) -> dict[str, Any]:
    """A name that comes several times gives a list."""
    fields: dict[str, Any] = {}
    for name, value in (*_attributes(element), *((_local(child.tag), _value(child)) for child in element)):
        if name not in fields:
            fields[name] = value
        elif isinstance(fields[name], list):
            fields[name].append(value)
        else:
            fields[name] = [fields[name], value]
    return fields


def _value(element: Element) -> object:
    if not len(element):
        return element.text or dict(_attributes(element)) or None
    has_own_text = any(text and text.strip() for text in (element.text, *(child.tail for child in element)))
    return "".join(element.itertext()) if has_own_text else _fields(element)


def _attributes(element: Element) -> list[tuple[str, str]]:
    return [(_local(name), value) for name, value in element.items() if not name.startswith(_SCHEMA_HINT)]


def _local(tag: object) -> str:
    return str(tag).rpartition("}")[2]

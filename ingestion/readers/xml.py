"""XML: each record is an element, and its attributes and children are its cells. Nothing is expanded or fetched."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any, BinaryIO, Literal, NamedTuple

import polars as pl
from lxml import etree
from lxml.etree import _Element as Element

from cubemill.core.errors import Invalid
from cubemill.core.serialization import as_cell
from cubemill.ingestion.readers.base import Cells, ReadContext, Table, row_numbers
from cubemill.ingestion.readers.xslt import transformed
from cubemill.spec.names import format_list

_BATCH_RECORDS = 20_000
_MAX_PATHS = 10_000
_SCHEMA_INSTANCE_NAMESPACE = "{http://www.w3.org/2001/XMLSchema-instance}"  # its attributes are not data


class _Outline(NamedTuple):
    """The structure of a document, by each element's dotted path from the root, such as `schools.school`."""

    fields: dict[str, list[str]]  # the names of attributes and children, for the paths that have any
    repeated: list[str]  # those of them that occur more than once


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    if context.options.xslt:
        content = transformed(content, context.options.xslt, context)
    outline = _scan_outline(content, context)
    path = _record_path(outline, context)
    names = outline.fields[path]

    def batches() -> Iterator[Cells]:
        records = _records(content, path)
        row = 1
        while batch := list(islice(records, _BATCH_RECORDS)):
            columns = [pl.Series([as_cell(record.get(name)) for record in batch], dtype=pl.String) for name in names]
            yield Cells(columns, row_numbers(row, len(batch)))
            row += len(batch)

    return [Table(names, batches, notes=[f"The records are the elements at {path}."])]


def iter_elements(content: IO[bytes], tags: Sequence[str]) -> Iterator[Element]:
    """The elements with these tags, each as it ends."""
    return (element for _, element in _events(content, ["end"], tags))


def free_element(element: Element) -> None:
    """Frees the memory of an element that has been read, and of its earlier siblings."""
    element.clear()
    parent = element.getparent()
    if parent is None:
        return
    while element.getprevious() is not None:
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


def _scan_outline(content: BinaryIO, context: ReadContext) -> _Outline:
    names_by_path: dict[str, dict[str, None]] = defaultdict(dict)  # each inner dict is an ordered set
    counts: Counter[str] = Counter()
    open_paths: list[str] = []
    settings = context.settings
    for event, element in _events(content, ["start", "end"]):
        if event == "end":
            open_paths.pop()
            free_element(element)
            continue
        path = name = _local_name(element.tag)
        if open_paths:
            names_by_path[open_paths[-1]][name] = None
            path = f"{open_paths[-1]}.{name}"
        open_paths.append(path)
        counts[path] += 1
        if element.attrib:
            names_by_path[path].update((attribute, None) for attribute, _ in _attributes(element))
        if len(open_paths) > settings.max_nesting:
            raise Invalid(settings.limit_message("max_nesting", "The XML's nesting"))
        if len(counts) > _MAX_PATHS:
            raise Invalid(f"The XML has more than {_MAX_PATHS:,} kinds of element; give all records the same tag")
    fields = {path: list(names) for path, names in names_by_path.items() if names}
    return _Outline(fields, repeated=[path for path in fields if counts[path] > 1])


def _record_path(outline: _Outline, context: ReadContext) -> str:
    """The path of the elements that are the records. Raises `Invalid` unless exactly one path will do."""
    if not outline.fields:
        raise Invalid("The XML has no records: no element has attributes or children")
    matcher = context.matcher
    fitting = [path for path, names in outline.fields.items() if matcher.columns and matcher.fits(names)]
    given = context.options.record_path
    if given:
        candidates = _paths_named(given, outline, fitting)
        problem = f"record_path '{given}' does not name one kind of element"
    else:
        candidates = _likely_paths(outline, fitting)
        problem = "The XML has several lists"
    if len(candidates) != 1:
        choices = candidates or outline.repeated or outline.fields
        raise Invalid(f"{problem}. Set record_path to one of {format_list(choices)}")
    return candidates[0]


def _paths_named(given: str, outline: _Outline, fitting: list[str]) -> list[str]:
    """The paths that end with `record_path`. If it names a list and not its items, the path of the items."""
    named = [path for path in outline.fields if f".{path}".endswith(f".{given}")]
    children = [f"{path}.{name}" for path in named if path not in fitting for name in outline.fields[path]]
    if len(children) == 1 and children[0] in outline.fields:
        return children
    return named


def _likely_paths(outline: _Outline, fitting: list[str]) -> list[str]:
    """The paths that fit the spec; failing that the outermost that repeat, or else the last one."""
    repeated = outline.repeated
    # An element that occurs once, around another that fits, is only a wrapper.
    likely = [path for path in fitting if path in repeated or not any(_is_inside(inner, path) for inner in fitting)]
    if likely:
        return likely
    outermost = [path for path in repeated if not any(_is_inside(path, outer) for outer in repeated)]
    return outermost or list(outline.fields)[-1:]


def _is_inside(inner: str, outer: str) -> bool:
    return inner.startswith(f"{outer}.")


def _records(content: BinaryIO, path: str) -> Iterator[dict[str, Any]]:
    # A tag may itself contain dots, so any ending of the path could be the records' tag. `{*}` is any namespace.
    steps = path.split(".")
    tags = ["{*}" + ".".join(steps[start:]) for start in range(len(steps))]
    for element in iter_elements(content, tags):
        if _path_of(element) == path:
            yield _fields(element)
            free_element(element)


def _path_of(element: Element) -> str:
    return ".".join(_local_name(node.tag) for node in reversed([element, *element.iterancestors()]))


def _fields(element: Element) -> dict[str, Any]:
    """An element's attributes and children, by name. A name that occurs several times gives a list."""
    children = [(_local_name(child.tag), _value(child)) for child in element]
    fields: dict[str, Any] = {}
    for name, value in (*_attributes(element), *children):
        if name not in fields:
            fields[name] = value
        elif isinstance(fields[name], list):
            fields[name].append(value)
        else:
            fields[name] = [fields[name], value]
    return fields


def _value(element: Element) -> object:
    """An element's text or, if it has no text of its own, an object of its attributes and children."""
    if len(element) == 0:
        return element.text or dict(_attributes(element)) or None
    own_texts = (element.text, *(child.tail for child in element))
    if any(text and text.strip() for text in own_texts):
        return "".join(element.itertext())
    return _fields(element)


def _attributes(element: Element) -> list[tuple[str, str]]:
    return [
        (_local_name(name), value) for name, value in element.items() if not name.startswith(_SCHEMA_INSTANCE_NAMESPACE)
    ]


def _local_name(tag: object) -> str:
    """A tag or attribute name without its namespace."""
    return str(tag).rpartition("}")[2]

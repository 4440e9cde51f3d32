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
from cubemill.ingestion.readers.batching import VALUE_BYTES, in_batches, max_record_bytes, record_too_large, row_size
from cubemill.ingestion.readers.record_lists import several_lists_error
from cubemill.ingestion.readers.xslt import transformed

_MAX_NAMES = 10_000  # of elements and attributes, each counted once for each path that leads to it
_MAX_PATH_LENGTH = 4_000
_ELEMENT_BYTES = 4 * VALUE_BYTES  # an element or attribute is held by the parser, and then by Python
_SCHEMA_INSTANCE_NAMESPACE = "{http://www.w3.org/2001/XMLSchema-instance}"  # its attributes are not data


class _Outline(NamedTuple):
    """The structure of a document, by each element's dotted path from the root, such as `schools.school`."""

    fields: dict[str, list[str]]  # the names of attributes and children, for the paths that have any
    repeated: list[str]  # those of them that occur more than once
    tags: set[tuple[str, str]]  # each path with its last tag, which may itself contain dots
    counts: Counter[str]  # of the elements at each path
    largest: Counter[str]  # the memory that the largest element at each path takes


def read(content: BinaryIO, context: ReadContext) -> list[Table]:
    if context.options.xslt:
        content = transformed(content, context.options.xslt, context)
    outline = _scan_outline(content, context)
    path = _record_path(outline, context)
    names = outline.fields[path]
    if outline.largest[path] > max_record_bytes(context.settings):
        raise record_too_large(context.settings, f"An element at {path}")

    def batches() -> Iterator[Cells]:
        rows = ([as_cell(record.get(name)) for name in names] for record in _records(content, path, outline))
        first_row = 1
        for batch in in_batches(rows, row_size):
            columns = [pl.Series(column, dtype=pl.String) for column in zip(*batch, strict=True)]
            yield Cells(columns, row_numbers(first_row, len(batch)))
            first_row += len(batch)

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
    tags = set()
    counts: Counter[str] = Counter()
    largest: Counter[str] = Counter()
    attribute_paths = set()
    open_elements: list[tuple[str, int]] = []  # the path of each, and the size of the document before it
    size = 0
    settings = context.settings
    for event, element in _events(content, ["start", "end"]):
        if event == "end":
            path, size_before = open_elements.pop()
            size += len(element.text or "")
            if size - size_before > largest[path]:
                largest[path] = size - size_before
            size += _free_and_measure_tails(element)
            continue
        path = name = local_name(element.tag)
        if open_elements:
            parent_path = open_elements[-1][0]
            names_by_path[parent_path][name] = None
            path = f"{parent_path}.{name}"
        open_elements.append((path, size))
        size += _ELEMENT_BYTES
        tags.add((path, name))
        counts[path] += 1
        if element.attrib:
            for attribute, value in _attributes(element):
                names_by_path[path][attribute] = None
                attribute_paths.add((path, attribute))
                size += _ELEMENT_BYTES + len(value)
        if len(open_elements) > settings.max_nesting:
            raise Invalid(settings.limit_message("max_nesting", "The XML's nesting"))
        if len(counts) + len(attribute_paths) > _MAX_NAMES:
            raise Invalid(
                f"The XML has more than {_MAX_NAMES:,} kinds of element or attribute; give all records the same tag"
            )
        if len(path) > _MAX_PATH_LENGTH:
            raise Invalid(f"The path of an XML element is past the limit of {_MAX_PATH_LENGTH:,} characters")
    fields = {path: list(names) for path, names in names_by_path.items() if names}
    return _Outline(fields, [path for path in fields if counts[path] > 1], tags, counts, largest)


def _free_and_measure_tails(element: Element) -> int:
    """Frees an element, and gives the length of the text beside it that is freed with it."""
    length = len(element.tail or "")
    previous = element.getprevious()
    if previous is not None:
        length += len(previous.tail or "")
    free_element(element)
    return length


def _record_path(outline: _Outline, context: ReadContext) -> str:
    """The path of the elements that are the records. Raises `Invalid` unless exactly one path will do."""
    if not outline.fields:
        raise Invalid("The XML has no records: no element has attributes or children")
    matcher = context.matcher
    fitting = [path for path, names in outline.fields.items() if matcher.columns and matcher.fits(names)]
    given = context.options.record_path
    if given:
        candidates = _paths_named(given, outline, fitting)
        problem = f"The XML has no one list of records at '{given}'"
    else:
        candidates = _likely_paths(outline, fitting)
        problem = "The XML has several lists"
    if len(candidates) != 1:
        choices = candidates or fitting or outline.repeated or outline.fields
        raise several_lists_error(problem, {path: outline.counts[path] for path in choices})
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


def _records(content: BinaryIO, path: str, outline: _Outline) -> Iterator[dict[str, Any]]:
    """The records. The elements outside them are visited too, so that they are freed."""
    # `{*}` is any namespace.
    tags = {"{*}" + name for other, name in outline.tags if not _is_inside(other, path)}
    for element in iter_elements(content, list(tags)):
        found = _path_of(element)
        if found == path:
            yield _fields(element)
        if not _is_inside(found, path):
            free_element(element)


def _path_of(element: Element) -> str:
    return ".".join(local_name(node.tag) for node in reversed([element, *element.iterancestors()]))


def _fields(element: Element) -> dict[str, Any]:
    """An element's attributes and children, by name. A name that occurs several times gives a list."""
    children = [(local_name(child.tag), _value(child)) for child in element]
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
        if not element.text and _is_marked_null(element):
            return None
        return element.text or dict(_attributes(element)) or None
    own_texts = (element.text, *(child.tail for child in element))
    if any(text and text.strip() for text in own_texts):
        return "".join(element.itertext())
    return _fields(element)


def _is_marked_null(element: Element) -> bool:
    """Whether it says that it has no value, as `<v m:null="true"/>` does in OData and `<v nil="true"/>` in Rails."""
    return any(local_name(name) in ("null", "nil") and value in ("true", "1") for name, value in element.items())


def _attributes(element: Element) -> list[tuple[str, str]]:
    return [
        (local_name(name), value) for name, value in element.items() if not name.startswith(_SCHEMA_INSTANCE_NAMESPACE)
    ]


def local_name(tag: object) -> str:
    """A tag or attribute name without its namespace."""
    return str(tag).rpartition("}")[2]

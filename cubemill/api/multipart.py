"""Reads a multipart form with one file, streaming the file to disk whatever the order of the parts."""

import asyncio
from dataclasses import dataclass, field

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from cubemill.api.request import RequestContext
from cubemill.core.errors import Invalid, TooLarge
from cubemill.ingestion.receive.uploads import UploadBuffer

_MAX_FIELD_BYTES = 1 << 20  # all parts but the file, together
_BLOCK_BYTES = 1 << 20


@dataclass
class Form:
    fields: dict[str, str] = field(default_factory=dict)
    file_name: str = ""
    grammar: bytes | None = None  # the part of that name, as it was sent


async def read_form(context: RequestContext, buffer: UploadBuffer, *, takes_grammar: bool = False) -> Form:
    """Writes the part named `file` to `buffer` and returns the other fields, with the query's parameters.

    With `takes_grammar` the form may be cQube v5's instead: a `grammar`, and an optional file named `data`.
    """
    settings = context.service.store.settings
    headers = context.request.headers
    content_type, options = parse_options_header(headers.get("content-type"))
    if content_type.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise Invalid("File is required")
    content_length = headers.get("content-length", "")
    if content_length.isdigit() and int(content_length) > settings.max_upload_bytes + _MAX_FIELD_BYTES:
        raise TooLarge(settings.limit_message("max_upload_bytes", "The file"))
    try:
        file_parts = ("file", "data") if takes_grammar else ("file",)
        parser = _FormParser(options[b"boundary"], buffer, Form(dict(context.request.query_params)), file_parts)
        await _stream_body(context, parser)
    except FormParserError as error:
        raise Invalid(f"The multipart body cannot be read: {error}") from None
    if not parser.has_ended:
        raise Invalid("The multipart body ends too soon; send the file again")
    has_grammar = takes_grammar and parser.form.grammar is not None
    if not parser.form.file_name and not has_grammar:
        raise Invalid("File is required")
    return parser.form


async def _stream_body(context: RequestContext, parser: "_FormParser") -> None:
    """Feeds the request's body to the parser. A thread parses and writes one block while the next is received."""
    chunks: list[bytes] = []
    size = 0
    writing = asyncio.ensure_future(asyncio.sleep(0))
    try:
        async for chunk in context.request.stream():
            chunks.append(chunk)
            size += len(chunk)
            if size >= _BLOCK_BYTES:
                await writing
                writing = asyncio.ensure_future(asyncio.to_thread(parser.write, chunks))
                chunks = []
                size = 0
    finally:
        await writing
    await asyncio.to_thread(parser.write, chunks)


class _FormParser:
    """Takes python-multipart's callbacks, and sends each part's bytes to the upload buffer or to a field."""

    def __init__(self, boundary: bytes, buffer: UploadBuffer, form: Form, file_parts: tuple[str, ...]) -> None:
        self.form = form
        self._file_parts = file_parts
        self.has_ended = False
        self._buffer = buffer
        self._field_bytes = 0
        # The part that is being read:
        self._headers = bytearray()
        self._name = ""
        self._is_file = False
        self._value = bytearray()
        self._parser = MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header,
                "on_header_value": self._on_header,
                "on_header_end": lambda: self._headers.extend(b"\n"),
                "on_headers_finished": self._on_headers_finished,
                "on_part_data": self._on_data,
                "on_part_end": self._on_part_end,
                "on_end": lambda: setattr(self, "has_ended", True),
            },
        )

    def write(self, chunks: list[bytes]) -> None:
        content = b"".join(chunks)
        size_before = self._buffer.size
        self._parser.write(content)
        self._field_bytes += len(content) - (self._buffer.size - size_before)
        if self._field_bytes > _MAX_FIELD_BYTES:
            raise TooLarge(
                f"The form's fields are past the limit of {_MAX_FIELD_BYTES:,} bytes; is the file's part called 'file'?"
            )

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def _on_headers_finished(self) -> None:
        options = _disposition_options(bytes(self._headers))
        self._headers.clear()
        self._name = options.get(b"name", b"").decode(errors="replace")
        self._is_file = self._name in self._file_parts and bool(options.get(b"filename"))
        if self._is_file:
            if self.form.file_name:
                raise Invalid("The form has two files; send each in a request of its own")
            self.form.file_name = options[b"filename"].decode(errors="replace")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._is_file:
            self._buffer.write(memoryview(data)[start:end])
        else:
            self._value += data[start:end]

    def _on_part_end(self) -> None:
        if self._name == "grammar":
            self.form.grammar = bytes(self._value)
        if not self._is_file:
            self.form.fields[self._name] = self._value.decode(errors="replace")
            self._value.clear()


def _disposition_options(headers: bytes) -> dict[bytes, bytes]:
    """The options of a part's Content-Disposition header. Each line of `headers` is a name, then at once its value."""
    name = b"content-disposition"
    for line in headers.split(b"\n"):
        if line.lower().startswith(name):
            _, options = parse_options_header(line[len(name) :])
            return options
    return {}

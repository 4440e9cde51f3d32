"""A multipart form with one file, streamed to disk whatever the order of its parts."""

import asyncio
from dataclasses import dataclass, field

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from cubemill.api.request import RequestContext
from cubemill.core.errors import Invalid, TooLarge
from cubemill.ingestion.receive.uploads import UploadBuffer

_LARGEST_FIELDS = 1 << 20  # all parts but the file, together
_HANDOVER_BYTES = 1 << 20


@dataclass
class Form:
    fields: dict[str, str] = field(default_factory=dict)
    file_name: str = ""


async def read_form(call: RequestContext, buffer: UploadBuffer) -> Form:
    """The part called `file` goes to `incoming`. Parameters in the query count as fields too."""
    settings, headers = call.service.store.settings, call.request.headers
    content_type, options = parse_options_header(headers.get("content-type"))
    if content_type.lower() != b"multipart/form-data" or not options.get(b"boundary"):
        raise Invalid("File is required")
    declared = headers.get("content-length", "")
    if declared.isdigit() and int(declared) > settings.max_upload_bytes + _LARGEST_FIELDS:
        raise TooLarge(settings.limit_message("max_upload_bytes", "The file"))
    try:
        parts = _Parts(options[b"boundary"], buffer, Form(dict(call.request.query_params)))
        await _feed(call, parts)
    except FormParserError as error:
        raise Invalid(f"The multipart body cannot be read: {error}") from None
    if not parts.has_ended:
        raise Invalid("The multipart body ends too soon; send the file again")
    if not parts.form.file_name:
        raise Invalid("File is required")
    return parts.form


async def _feed(call: RequestContext, parts: "_Parts") -> None:
    """A thread parses and writes one megabyte while the next is received."""
    chunks: list[bytes] = []
    size = 0
    writing = asyncio.ensure_future(asyncio.sleep(0))
    try:
        async for chunk in call.request.stream():
            chunks.append(chunk)
            if (size := size + len(chunk)) >= _HANDOVER_BYTES:
                await writing
                writing = asyncio.ensure_future(asyncio.to_thread(parts.write, chunks))
                chunks, size = [], 0
    finally:
        await writing
    await asyncio.to_thread(parts.write, chunks)


class _Parts:
    def __init__(self, boundary: bytes, buffer: UploadBuffer, form: Form) -> None:
        self.form, self.has_ended = form, False
        self._incoming = buffer
        self._headers, self._value = bytearray(), bytearray()
        self._name, self._is_file, self._beside_file = "", False, 0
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
        content, before = b"".join(chunks), self._incoming.size
        self._parser.write(content)
        self._beside_file += len(content) - (self._incoming.size - before)
        if self._beside_file > _LARGEST_FIELDS:
            raise TooLarge(
                f"The form's fields are past the limit of {_LARGEST_FIELDS:,} bytes; is the file's part called 'file'?"
            )

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def _on_headers_finished(self) -> None:
        prefix = b"content-disposition"
        lines = [line[len(prefix) :] for line in bytes(self._headers).split(b"\n") if line.lower().startswith(prefix)]
        options = parse_options_header(lines[0])[1] if lines else {}
        self._headers.clear()
        self._name = options.get(b"name", b"").decode(errors="replace")
        self._is_file = self._name == "file" and bool(options.get(b"filename"))
        if self._is_file:
            if self.form.file_name:
                raise Invalid("The form has two files; send each in a request of its own")
            self.form.file_name = options[b"filename"].decode(errors="replace")

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        if self._is_file:
            self._incoming.write(memoryview(data)[start:end])
        else:
            self._value += data[start:end]

    def _on_part_end(self) -> None:
        if not self._is_file:
            self.form.fields[self._name] = self._value.decode(errors="replace")
            self._value.clear()

"""gzip and zip around any format. A member's name is only ever a label, never a path."""

import gzip
import io
import shutil
from dataclasses import replace
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, BinaryIO, cast
from zipfile import ZipFile, ZipInfo, is_zipfile

from cubemill.core.errors import Invalid
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.registry import ARCHIVES, FORMATS, extension_of, is_known, reader_for, refusing_damage
from cubemill.spec.names import format_list

_DEEPEST = 3
_MOST_MEMBERS = 500
_CHUNK_BYTES = 1 << 20


class Unpacker:
    """Reads one upload, counting all that it unpacks to, at any depth, against the limit."""

    def __init__(self, context: ReadContext) -> None:
        self._reading = context
        self._bytes = self._members = 0

    def tables(self, file_name: str, content: BinaryIO, within: str = "", depth: int = 0) -> list[Table]:
        """`within` is the member that this file is, if it is one."""
        extension = extension_of(file_name)
        content.seek(0)
        if extension in ARCHIVES and depth == _DEEPEST:
            raise Invalid(f"The file has archives more than {_DEEPEST} deep; unpack the inner ones")
        if extension == "gz":
            return self._of_gzip(file_name[: -len(".gz")], content, within, depth)
        if extension == "zip":
            return self._of_zip(content, within, depth)
        read = reader_for(file_name)
        if FORMATS[extension].is_zipped:
            self._check_workbook(content)
        return read(content, self._reading)

    def _of_gzip(self, inner_name: str, content: BinaryIO, within: str, depth: int) -> list[Table]:
        if not is_known(inner_name):
            raise Invalid(f"The name '{inner_name}.gz' does not say what it holds; end it as in .csv.gz or .json.gz")
        with refusing_damage("gzip archive"):
            stream = self._reading.closing.enter_context(gzip.GzipFile(fileobj=content, mode="rb"))
            while chunk := stream.read(_CHUNK_BYTES):
                self._count(len(chunk))
            inner = self._ready(inner_name, stream)
        return self.tables(inner_name, inner, within, depth + 1)

    def _of_zip(self, content: BinaryIO, within: str, depth: int) -> list[Table]:
        with refusing_damage("zip archive"):
            archive = self._reading.closing.enter_context(ZipFile(content))
        files = [(self._label(within, each), each) for each in archive.infolist() if not _is_litter(each)]
        members = self._wanted([(label, each) for label, each in files if is_known(each.filename)])
        if not members:
            held = format_list(label for label, _ in files) or "nothing"
            raise Invalid(f"The archive has no member in a known format; it holds {held}")
        self._members += len(members)
        if self._members > _MOST_MEMBERS:
            raise Invalid(f"The archive has more than {_MOST_MEMBERS} members; split it, or name one with member")
        self._count(sum(each.file_size for _, each in members))

        tables = [table for label, each in members for table in self._of_member(archive, each, label, depth)]
        if unknown := [label for label, each in files if not is_known(each.filename)]:
            note = f"Left out, as their formats are not known: {format_list(unknown)}."
            tables = [replace(table, notes=[*table.notes, note]) for table in tables]
        return tables

    def _of_member(self, archive: ZipFile, member: ZipInfo, label: str, depth: int) -> list[Table]:
        try:
            with refusing_damage("zip archive"):
                if member.flag_bits & 1:
                    raise Invalid("The archive is encrypted; make it again with no password")
                stream = self._reading.closing.enter_context(archive.open(member))
                while stream.read(_CHUNK_BYTES):  # to its end, where the checksum is tested
                    pass
                inner = self._ready(member.filename, stream)
            tables = self.tables(member.filename, inner, label, depth + 1)
        except Invalid as error:
            several = len(archive.infolist()) > 1 and self._reading.options.member is None
            raise Invalid(f"In {label}: {error}{'. The option member names one to read' if several else ''}") from None
        return [table if table.member else replace(table, member=label) for table in tables]

    def _label(self, within: str, member: ZipInfo) -> str:
        """Its path or, if the option `member` gives just its name, that."""
        name = PurePosixPath(member.filename).name
        is_named = name.lower() == (self._reading.options.member or "").lower()
        return name if is_named else "/".join(filter(None, [within, member.filename]))

    def _wanted(self, members: list[tuple[str, ZipInfo]]) -> list[tuple[str, ZipInfo]]:
        wanted = self._reading.options.member
        if wanted is None or wanted == "*" or not members:
            return members
        named = [(label, each) for label, each in members if f"{wanted}/".lower().startswith(f"{label}/".lower())]
        if not named:
            raise Invalid(f"There is no member '{wanted}'; the file has {format_list(label for label, _ in members)}")
        return named

    def _ready(self, file_name: str, stream: IO[bytes] | io.BufferedIOBase) -> BinaryIO:
        """The stream itself or, for a reader that jumps about, a nameless copy on disk."""
        stream.seek(0)
        if (known := FORMATS.get(extension_of(file_name))) and known.is_streamed:
            return cast(BinaryIO, stream)
        copy = self._reading.closing.enter_context(TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy, _CHUNK_BYTES)
        copy.flush()
        return copy

    def _check_workbook(self, content: BinaryIO) -> None:
        with refusing_damage("workbook"):
            if is_zipfile(content):
                with ZipFile(content) as book:
                    self._count(sum(part.file_size for part in book.infolist()))
                    if part := book.testzip():
                        raise ValueError(f"{part} fails its checksum")
        content.seek(0)

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > self._reading.settings.max_upload_bytes:
            raise Invalid(self._reading.settings.limit_message("max_upload_bytes", "Once unpacked, the file"))


def _is_litter(member: ZipInfo) -> bool:
    """Folders, and what macOS, Windows and Office leave beside a person's files."""
    path = PurePosixPath(member.filename.replace("\\", "/"))
    is_hidden = path.name.startswith((".", "~$")) or path.name.lower() in ("thumbs.db", "desktop.ini")
    return member.filename.endswith("/") or "__MACOSX" in path.parts or is_hidden

"""Unpacking gzip and zip archives around any format. A member's name is used as a label, never as a path."""

import gzip
import io
import shutil
from dataclasses import replace
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, BinaryIO, NamedTuple, cast
from zipfile import ZipFile, ZipInfo, is_zipfile

import msgspec

from cubemill.core.errors import Code, Invalid
from cubemill.core.text import caseless
from cubemill.ingestion.readers.base import ReadContext, Table
from cubemill.ingestion.readers.registry import (
    ARCHIVES,
    FORMATS,
    extension_of,
    format_of,
    is_known,
    library_errors_as_invalid,
    reader_for,
)
from cubemill.spec.names import format_list

_MAX_DEPTH = 3
_MAX_MEMBERS = 500
_CHUNK_BYTES = 1 << 20
_ENCRYPTED_FLAG = 1


class _Member(NamedTuple):
    """A file in a zip archive, and what messages and the option `member` call it."""

    label: str
    info: ZipInfo


class Unpacker:
    """Reads one upload, counting all that it unpacks to, at any depth, against the upload limit."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._unpacked_bytes = 0
        self._member_count = 0

    def tables(self, file_name: str, content: BinaryIO, label: str = "", depth: int = 0) -> list[Table]:
        """The tables in a file. If it is inside an archive, `label` and `depth` say where."""
        extension = extension_of(file_name)
        content.seek(0)
        if extension in ARCHIVES and depth == _MAX_DEPTH:
            raise Invalid(f"The file has archives more than {_MAX_DEPTH} deep; unpack the inner ones")
        if extension == "gz":
            return self._read_gzip(file_name[: -len(".gz")], content, label, depth)
        if extension == "zip":
            return self._read_zip(content, label, depth)
        file_format = format_of(file_name, content)
        read = reader_for(file_format)
        if file_format.is_workbook:
            self._check_workbook(content)
        return read(content, self._context)

    def _read_gzip(self, inner_name: str, content: BinaryIO, label: str, depth: int) -> list[Table]:
        if not is_known(inner_name):
            raise Invalid(f"The name '{inner_name}.gz' does not say what it holds; end it as in .csv.gz or .json.gz")
        with library_errors_as_invalid("gzip archive"):
            stream = self._context.closing.enter_context(gzip.GzipFile(fileobj=content, mode="rb"))
            while chunk := stream.read(_CHUNK_BYTES):
                self._count_bytes(len(chunk))
            inner = self._open_for_reader(inner_name, stream)
        return self.tables(inner_name, inner, label, depth + 1)

    def _read_zip(self, content: BinaryIO, label: str, depth: int) -> list[Table]:
        # Members are chosen by their keys, and one that is left out is never read to its end.
        self._context = replace(self._context, may_presume_keys=False)
        with library_errors_as_invalid("zip archive"):
            archive = self._context.closing.enter_context(ZipFile(content))
        files = [_Member(self._label(label, info), info) for info in archive.infolist() if not _is_junk(info)]
        readable = [member for member in files if is_known(member.info.filename)]
        if not readable:
            contents = format_list(member.label for member in files) or "nothing"
            raise Invalid(f"The archive has no member in a known format; it holds {contents}")
        members = self._select(readable)
        self._member_count += len(members)
        if self._member_count > _MAX_MEMBERS:
            raise Invalid(f"The archive has more than {_MAX_MEMBERS} members; split it, or name one with member")
        self._count_bytes(sum(member.info.file_size for member in members))

        tables = [table for member in members for table in self._read_member(archive, member, depth)]
        unknown = [member.label for member in files if not is_known(member.info.filename)]
        if unknown:
            note = f"Left out, as their formats are not known: {format_list(unknown)}."
            tables = [replace(table, notes=[*table.notes, note]) for table in tables]
        return tables

    def _read_member(self, archive: ZipFile, member: _Member, depth: int) -> list[Table]:
        try:
            content = self._open_member(archive, member.info)
            tables = self.tables(member.info.filename, content, member.label, depth + 1)
        except Invalid as error:
            if error.code is Code.WRONG_ENCODING and self._is_readme(archive, member.info):
                return [Table([""], lambda: iter(()), member=member.label)]  # it fits no spec, and is left out
            message = f"In {member.label}: {error}"
            if len(archive.infolist()) > 1 and self._context.options.member is None:
                message += ". The reading option member names one to read"
            raise Invalid(message, code=error.code, choices=error.choices) from None
        return [replace(table, member=table.member or member.label) for table in tables]

    def _is_readme(self, archive: ZipFile, info: ZipInfo) -> bool:
        """Whether a member is a `.txt` file beside others that, whatever its encoding, names none of the fields."""
        matcher = self._context.matcher
        if extension_of(info.filename) != "txt" or len(archive.infolist()) == 1 or not matcher.columns:
            return False
        options = msgspec.structs.replace(self._context.options, encoding="latin-1")  # it can decode any bytes
        tables = reader_for(FORMATS["txt"])(self._open_member(archive, info), replace(self._context, options=options))
        has_ascii_names = all(column.field.isascii() for column in matcher.columns)
        return has_ascii_names and not any(matcher.column_positions(table.names) for table in tables)

    def _open_member(self, archive: ZipFile, info: ZipInfo) -> BinaryIO:
        if info.flag_bits & _ENCRYPTED_FLAG:
            raise Invalid("The archive is encrypted; make it again with no password")
        with library_errors_as_invalid("zip archive"):
            stream = self._context.closing.enter_context(archive.open(info))
            while stream.read(_CHUNK_BYTES):  # the checksum is tested only at the end
                pass
            return self._open_for_reader(info.filename, stream)

    def _label(self, archive_label: str, info: ZipInfo) -> str:
        """A member's path, or just its file name if that is how the option `member` names it."""
        name = PurePosixPath(info.filename).name
        if caseless(name) == caseless(self._context.options.member or ""):
            return name
        if archive_label:
            return f"{archive_label}/{info.filename}"
        return info.filename

    def _select(self, members: list[_Member]) -> list[_Member]:
        """The member that the option `member` names, or the inner archive that holds it. Without the option, all."""
        wanted = self._context.options.member
        if wanted is None or wanted == "*":
            return members
        selected = [member for member in members if caseless(f"{wanted}/").startswith(caseless(f"{member.label}/"))]
        if not selected:
            available = format_list(member.label for member in members)
            raise Invalid(f"There is no member '{wanted}'; the file has {available}")
        return selected

    def _open_for_reader(self, file_name: str, stream: IO[bytes] | io.BufferedIOBase) -> BinaryIO:
        """The stream itself or, for a reader that needs random access, a copy in a temporary file."""
        stream.seek(0)
        file_format = FORMATS.get(extension_of(file_name))
        if file_format and file_format.is_streamed:
            return cast(BinaryIO, stream)
        copy = self._context.closing.enter_context(TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy, _CHUNK_BYTES)
        copy.flush()
        return copy

    def _check_workbook(self, content: BinaryIO) -> None:
        """Most workbooks are zip archives, so their unpacked size is counted too."""
        with library_errors_as_invalid("workbook"):
            if is_zipfile(content):
                with ZipFile(content) as book:
                    self._count_bytes(sum(info.file_size for info in book.infolist()))
        content.seek(0)

    def _count_bytes(self, size: int) -> None:
        self._unpacked_bytes += size
        if self._unpacked_bytes > self._context.settings.max_upload_bytes:
            raise Invalid(self._context.settings.limit_message("max_upload_bytes", "Once unpacked, the file"))


def _is_junk(info: ZipInfo) -> bool:
    """Whether an entry is a folder, or one of the hidden files that macOS, Windows and Office leave behind."""
    path = PurePosixPath(info.filename.replace("\\", "/"))
    is_hidden = path.name.startswith((".", "~$")) or path.name.lower() in ("thumbs.db", "desktop.ini")
    return info.filename.endswith("/") or "__MACOSX" in path.parts or is_hidden

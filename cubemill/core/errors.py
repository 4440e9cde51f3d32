"""The errors that Cubemill raises, returns and stores, and which of them are worth a retry."""

import errno
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum

from msgspec import Struct


class Code(StrEnum):
    """What kind of error it is. Code that reacts to an error looks at this, never at the message."""

    INTERNAL = "internal"
    INVALID = "invalid"
    NOT_FOUND = "not_found"
    CONFLICT = "conflict"
    TOO_LARGE = "too_large"
    BUSY = "busy"
    UNAVAILABLE = "unavailable"
    NO_VALID_ROWS = "no_valid_rows"
    TOO_MANY_REJECTED_ROWS = "too_many_rejected_rows"
    AMBIGUOUS_DATE = "ambiguous_date"
    AMBIGUOUS_DECIMAL = "ambiguous_decimal"
    AMBIGUOUS_PERCENT = "ambiguous_percent"
    MIXED_DATES = "mixed_dates"
    MIXED_CURRENCIES = "mixed_currencies"
    STRAY_QUOTES = "stray_quotes"
    WRONG_ENCODING = "wrong_encoding"
    MERGED_FIGURE = "merged_figure"
    SEVERAL_TABLES = "several_tables"
    SEVERAL_LISTS = "several_lists"
    UNKNOWN_COLUMNS = "unknown_columns"
    DUPLICATE_FILE = "duplicate_file"
    REPEATS_EARLIER_FILE = "repeats_earlier_file"
    DROPS_CORRECTIONS = "drops_corrections"
    SEVERAL_REQUESTS = "several_requests"
    NOTHING_TO_REPLACE = "nothing_to_replace"
    MERGED_INTO_ANOTHER_FILE = "merged_into_another_file"
    DELETED_WITH_ORIGINAL = "deleted_with_original"
    REPLACED_FILE_NOT_KEPT = "replaced_file_not_kept"
    ORIGINAL_DELETED = "original_deleted"
    ORIGINAL_FAILED = "original_failed"
    ALREADY_CORRECTED = "already_corrected"
    UNCHECKED_CORRECTION = "unchecked_correction"
    OVERWRITES_LATER_ROWS = "overwrites_later_rows"
    MOST_ROWS_REJECTED = "most_rows_rejected"
    SOURCE_SHRINKS = "source_shrinks"
    RESTATES_HISTORY = "restates_history"
    DROPS_USED_ROWS = "drops_used_rows"
    BLANKS_STORED_VALUES = "blanks_stored_values"
    OTHER_PROGRAM = "other_program"
    NAME_TAKEN = "name_taken"
    OUTSIDE_SCOPE = "outside_scope"


class Choice(Struct, frozen=True):
    """One answer to an error that is a question. Re-ingesting the file with its options gives that answer."""

    label: str  # for a clerk to read
    options: dict[str, str]


class Failure(Struct, frozen=True, omit_defaults=True):
    """An error as a value, which can be returned or stored."""

    code: Code
    message: str
    spec_ids: tuple[int, ...] = ()  # the specs that the message names or describes
    pids: tuple[int, ...] = ()  # the files that the message names, in that order
    choices: tuple[Choice, ...] = ()


class CubemillError(Exception):
    """An error whose message is written for the user: what was wrong, where, and what to do."""

    code = Code.INTERNAL

    def __init__(
        self,
        message: str,
        *,
        code: Code | None = None,
        spec_ids: Iterable[int] = (),
        pids: Iterable[int] = (),
        choices: Iterable[Choice] = (),
    ) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.spec_ids = tuple(spec_ids)
        self.pids = tuple(pids)
        self.choices = tuple(choices)

    @property
    def failure(self) -> Failure:
        return Failure(self.code, str(self), self.spec_ids, self.pids, self.choices)


class Invalid(CubemillError):
    """The input is wrong in itself."""

    code = Code.INVALID


class InvalidFields(Invalid):
    """Some of the input's fields are wrong. `errors` has the messages for each, so that a form can show them there."""

    def __init__(self, errors: Mapping[str, Sequence[str]]) -> None:
        super().__init__("; ".join(message for messages in errors.values() for message in messages))
        self.errors = dict(errors)


class NotFound(CubemillError):
    """The input names something that does not exist."""

    code = Code.NOT_FOUND


class Conflict(CubemillError):
    """The input clashes with what is stored."""

    code = Code.CONFLICT


class Blocked(Conflict):
    """A change cannot be made while others use what it changes."""


class Stale(Conflict):
    """A change was made to an earlier version of something, and would undo what has been changed since."""

    def __init__(self, subject: str) -> None:
        super().__init__(f"{subject} has been changed since you opened it; open it again, and repeat your change")


class TooLarge(CubemillError):
    """The input is past a limit."""

    code = Code.TOO_LARGE


class Busy(CubemillError):
    """The service has too much work to accept more now."""

    code = Code.BUSY


class Unavailable(CubemillError):
    """The service cannot reach something that it needs."""

    code = Code.UNAVAILABLE


@contextmanager
def concerning(*spec_ids: int) -> Iterator[None]:
    """Adds these specs to the `spec_ids` of any error raised in the block.

    This is for work on a spec's tables, where Postgres writes the message and may name them.
    """
    try:
        yield
    except Exception as error:
        vars(error)["spec_ids"] = (*spec_ids_of(error), *spec_ids)
        raise


def spec_ids_of(error: BaseException) -> tuple[int, ...]:
    """The specs that an error of any class is known to concern."""
    return getattr(error, "spec_ids", ())


_TRANSIENT_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.ENFILE, errno.EROFS}


def is_transient(error: BaseException) -> bool:
    """Whether the same work may succeed later, as when the database is down or the disk is full."""
    if isinstance(error, Busy | Unavailable | ConnectionError | TimeoutError):
        return True
    return isinstance(error, OSError) and error.errno in _TRANSIENT_ERRNOS

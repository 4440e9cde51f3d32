"""What became of an upload: a result, a question, or a failure."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Self

from cubemill.client.transport import Reply, code_of
from cubemill.core.errors import Choice, Code, CubemillError, Invalid

_UNDER_WAY = ("Upload_in_progress", "Ready_to_archive")


@dataclass(frozen=True)
class RowError:
    """One reason why a row was rejected. Rows are numbered as in a spreadsheet, so a frame's first row is 2."""

    row: int
    column: str | None
    value: str | None
    keyword: str
    message: str

    @classmethod
    def from_reply(cls, error: Reply) -> Self:
        return cls(error["row"], error["column"], error["value"], error["keyword"], error["message"])


@dataclass(frozen=True)
class UploadResult:
    pid: int
    accepted: int
    rejected: int
    loaded: bool  # if not, the accepted rows wait for a schedule or a run
    duplicate: bool  # the service had the file already, and this is the first copy's result
    notes: list[str]
    errors: list[RowError] = field(repr=False)  # the first 10,000
    entry: Reply = field(repr=False)  # all that the service says of the file

    @classmethod
    def from_entry(cls, entry: Reply, errors: list[RowError], *, duplicate: bool) -> Self:
        return cls(
            pid=entry["pid"],
            accepted=entry["processed_data_count"],
            rejected=entry["error_data_count"],
            loaded=entry["file_status"] == "Archived",
            duplicate=duplicate,
            notes=entry["notes"],
            errors=errors,
            entry=entry,
        )


class FileFailed(CubemillError):
    """None of the file's rows were loaded. `result` has the errors of those that were rejected."""

    def __init__(self, result: UploadResult) -> None:
        message = result.entry["error"] or f"File {result.pid} has been deleted or replaced"
        super().__init__(message, code=code_of(result.entry))
        self.result = result


class Question(CubemillError):
    """The data could mean two things, so none of it is loaded until one of `choices` is given to `answer`.

    `pid` is the stored file that asks. It is None if the request itself was refused, and nothing was stored.
    """

    def __init__(
        self,
        message: str,
        code: Code | None,
        choices: Iterable[Choice],
        pid: int | None,
        send_answer: Callable[..., UploadResult],
    ) -> None:
        super().__init__(message, code=code, choices=choices)
        self.pid = pid
        self._send_answer = send_answer
        for position, choice in enumerate(self.choices):
            self.add_note(f"  choices[{position}]: {choice.label} {choice.options}")

    def answer(self, choice: Choice) -> UploadResult:
        """Goes on with the upload as the choice says. That may raise a further question."""
        if choice not in self.choices:
            raise Invalid("Give one of the question's own choices, as in question.answer(question.choices[0])")
        return self._send_answer(**choice.options)


def is_finished(entry: Reply) -> bool:
    """Whether nothing more will happen to the file until a schedule or a request loads it."""
    return entry["file_status"] not in _UNDER_WAY and entry["loads"] != "on_arrival"

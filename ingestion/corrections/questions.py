"""What a correction is refused for, or asked about, given what has become of its original."""

from collections.abc import Sequence
from dataclasses import dataclass

from cubemill.core.errors import Choice, Code, Conflict
from cubemill.store.tracker.model import File, Status


@dataclass(frozen=True)
class Doubt:
    """A reason to ask before loading, which `force` overrules, or `confirm` with its code."""

    code: Code
    sentence: str
    go_ahead: str  # the label of the choice that overrules it
    pids: Sequence[int] = ()
    other_choices: Sequence[Choice] = ()


def question_of(doubts: Sequence[Doubt], confirmed: Sequence[Code]) -> Conflict:
    """One question that states every doubt. Its answer is not `force`, which would also let duplicates through."""
    first = doubts[0]
    codes = dict.fromkeys([*confirmed, *(doubt.code for doubt in doubts)])
    return Conflict(
        " ".join(doubt.sentence for doubt in doubts),
        code=first.code,
        pids=[pid for doubt in doubts for pid in doubt.pids],
        choices=[*first.other_choices, Choice(first.go_ahead, {"confirm": ",".join(codes)})],
    )


def about_originals(line: Sequence[File]) -> list[Doubt]:
    """`line` is the file that is corrected, then the file that that one corrects, and so on."""
    for original in line:
        if original.file_status is Status.DELETED:
            sentence = f"These rows come from {original}, which has been deleted or replaced."
            return [Doubt(Code.ORIGINAL_DELETED, sentence, "Load these rows all the same", [original.pid])]
        if original.file_status is not Status.ERROR:
            break
        if original.stats.accepted:  # one that accepted nothing only passed its original's rows on
            sentence = (
                f"These rows come from {original}, which failed, so its {original.stats.accepted:,} valid rows are "
                "not loaded. Correct the whole file and send that, unless these are the only rows wanted."
            )
            return [Doubt(Code.ORIGINAL_FAILED, sentence, "Load these rows alone", [original.pid])]
    return []


def about_failed_replacement(original: File, unreplaced: Sequence[File]) -> Doubt:
    names = " and ".join(map(str, unreplaced))
    sentence = f"These rows come from {original}, which was sent to replace {names}. It failed, so the old rows stayed."
    options = {"replaces": ",".join(str(file.pid) for file in unreplaced)}
    if any(file.stats.requests > 1 for file in unreplaced):
        options["all_requests"] = "true"
    replace = Choice(f"Replace {names} with these rows", options)
    pids = [file.pid for file in (original, *unreplaced)]
    return Doubt(Code.ORIGINAL_FAILED, sentence, "Keep the old rows, and add these", pids, [replace])


def about_missing_rejects(pid: int) -> Doubt:
    sentence = (
        f"No rejected rows of file {pid} are kept for this spec, so these cannot be compared with them. "
        "Check that no spreadsheet has dropped leading zeros or changed dates and long numbers."
    )
    return Doubt(Code.UNCHECKED_CORRECTION, sentence, "They are right: load them as they are")


def about_added_rows(count: int) -> Doubt:
    sentence = f"Rows whose _row names no rejected row may have been loaded already; this file has {count:,}."
    return Doubt(Code.UNCHECKED_CORRECTION, sentence, "These are new rows: add them")


def about_damaged_cell(description: str) -> Doubt:
    sentence = (
        f"{description}, from which a spreadsheet seems to have dropped leading zeros or other digits. "
        "If so, type it again in errors.xlsx, whose cells keep what is typed."
    )
    return Doubt(Code.UNCHECKED_CORRECTION, sentence, "It is right: load it as it is")


def about_unrecorded(correction: File) -> Doubt:
    sentence = f"{correction} has corrected some of the same file's rows, and it is not known which."
    replace = Choice(f"Replace {correction}", {"replaces": str(correction.pid)})
    return Doubt(Code.ALREADY_CORRECTED, sentence, "These are other rows: add them", [correction.pid], [replace])


def about_changed_rows(rows: str, earlier: Sequence[File], rows_lost: int) -> Doubt:
    """`rows_lost` is how many rows the `earlier` corrections loaded that the new one does not have."""
    names = " and ".join(map(str, earlier))
    pids = [file.pid for file in earlier]
    label = f"Use the new values: replace {names}"
    if rows_lost:
        label += f", which takes out {rows_lost:,} other corrected rows"
    replace = Choice(label, {"replaces": ",".join(map(str, pids))})
    sentence = f"{names} has corrected some of these rows already, with other values: row {rows}."
    keep = "Keep the earlier values, and load only the other rows"
    return Doubt(Code.ALREADY_CORRECTED, sentence, keep, pids, [replace])

"""Translating a whole tree: which specs it makes, under which names, and what has to be left out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cubemill.core.errors import Invalid
from cubemill.cqube import documents, names
from cubemill.cqube.documents import GRAINS, Document
from cubemill.cqube.grammar import (
    MAX_GRAMMAR_BYTES,
    EventGrammar,
    FieldType,
    Reference,
    parse_dimension_grammar,
    parse_event_grammar,
)
from cubemill.cqube.tree import Program, Tree
from cubemill.spec.model import Kind
from cubemill.spec.names import checked_sql_name, column_names, sql_name


@dataclass(frozen=True)
class Remark:
    file: str
    message: str

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


@dataclass
class Translated:
    """What one grammar file becomes."""

    kind: Kind
    name: str
    grammar_file: Path
    document: Document
    datasets: list[Document] = field(default_factory=list)

    @property
    def data_file(self) -> Path:
        """Where its data would be."""
        return _data_file(self.grammar_file)


@dataclass
class Translation:
    tree: Tree
    specs: list[Translated] = field(default_factory=list)  # dimensions first
    events_by_namespace: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: list[Remark] = field(default_factory=list)
    left_out: list[Remark] = field(default_factory=list)

    def note(self, path: Path, message: str) -> None:
        self.notes.append(Remark(self.tree.shown(path), message))

    def leave_out(self, path: Path, cause: object) -> None:
        self.left_out.append(Remark(self.tree.shown(path), str(cause)))

    def pipelines(self) -> list[Document]:
        return [documents.pipeline_document(*entry) for entry in self.events_by_namespace.items() if entry[1]]


@dataclass(frozen=True)
class _Dataset:
    """One of an event's datasets, under the name that cQube would give it."""

    table: str
    event: Translated
    metric: str
    grain: str | None
    references: tuple[Reference, ...]


def translate(tree: Tree) -> Translation:
    return _Translator(tree).translate()


class _Translator:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._result = Translation(tree)
        self._by_table: dict[str, Translated] = {}  # for a dataset, its event
        self._dimension_columns: dict[str, dict[str, FieldType]] = {}
        self._grammars: dict[Path, EventGrammar] = {}
        self._joinable: dict[Path, list[Reference]] = {}

    def translate(self) -> Translation:
        for file in self._grammar_files(self._tree.dimensions_folder, Kind.DIMENSION):
            self._add(file, Kind.DIMENSION)
        for folder in dict.fromkeys(program.folder for program in self._tree.programs):
            for file in self._grammar_files(folder, Kind.EVENT):
                self._add(file, Kind.EVENT)
        datasets: list[_Dataset] = []
        for program in self._tree.programs:
            for event in self._result.specs:
                if event.kind is Kind.EVENT and event.grammar_file.parent == program.folder:
                    self._result.events_by_namespace[program.namespace].append(event.name)
                    datasets += self._datasets_of(program, event)
        self._name_datasets(datasets)
        self._note_unread_folders()
        return self._result

    def _grammar_files(self, folder: Path, kind: Kind) -> list[Path]:
        """In the order in which cQube reads them. Any other CSV file that is not the data of one is left out."""
        try:
            files = sorted(file for file in folder.iterdir() if _is_csv(file))
        except OSError as error:
            self._result.leave_out(folder, f"config.json names this folder, which cannot be read: {error.strerror}")
            return []
        suffix = _grammar_suffix(kind)
        grammar_files = [file for file in files if file.name.lower().endswith(suffix)]
        known = {*grammar_files, *map(_data_file, grammar_files)}
        for file in files:
            if file not in known:
                self._result.leave_out(file, f"It is neither a grammar, NAME{suffix}, nor the data file of one.")
        return grammar_files

    def _add(self, file: Path, kind: Kind) -> None:
        try:
            with file.open("rb") as opened:
                content = opened.read(MAX_GRAMMAR_BYTES + 1)
            if kind is Kind.DIMENSION:
                self._add_dimension(file, content)
            else:
                self._add_event(file, content)
        except (Invalid, OSError) as error:
            self._result.leave_out(file, error)
            if _data_file(file).exists():
                self._result.leave_out(_data_file(file), "Its grammar is left out.")

    def _add_dimension(self, file: Path, content: bytes) -> None:
        grammar = parse_dimension_grammar(content)
        name = sql_name(names.stem_of(file.name))
        self._add_spec(
            Translated(Kind.DIMENSION, name, file, documents.dimension_document(name, grammar)), grammar.notes
        )
        self._dimension_columns[name] = {sql_name(each.name): each.type for each in grammar.fields}

    def _add_event(self, file: Path, content: bytes) -> None:
        grammar = parse_event_grammar(content)
        grammar = replace(grammar, references=tuple(map(self._typed, grammar.references)))
        name = names.event_name(file.parent.name, file.name[: -len(_grammar_suffix(Kind.EVENT))])
        self._add_spec(Translated(Kind.EVENT, name, file, documents.event_document(name, grammar)), grammar.notes)
        self._grammars[file] = grammar
        self._joinable[file] = []
        for reference in grammar.references:
            try:
                self._check_joinable(grammar, reference)
                self._joinable[file].append(reference)
            except Invalid as error:
                self._result.leave_out(file, f"Its datasets by {reference.name} are left out. {error}")

    def _typed(self, reference: Reference) -> Reference:
        columns = self._dimension_columns.get(sql_name(reference.dimension), {})
        return replace(reference, type=columns.get(sql_name(reference.dimension_column), "string"))

    def _add_spec(self, spec: Translated, notes: Sequence[str]) -> None:
        checked_sql_name(spec.name, spec.kind)
        if spec.name in self._by_table:
            raise Invalid(
                f"Its name, {spec.name}, is taken by {self._tree.shown(self._by_table[spec.name].grammar_file)}"
            )
        self._by_table[spec.name] = spec
        self._result.specs.append(spec)
        for note in notes:
            self._result.note(spec.grammar_file, note)

    def _check_joinable(self, grammar: EventGrammar, reference: Reference) -> None:
        columns = self._dimension_columns.get(sql_name(reference.dimension))
        column = sql_name(reference.dimension_column)
        if columns is None:
            raise Invalid(f"The dimension {reference.dimension} has no grammar that could be read.")
        if column not in columns:
            raise Invalid(f"The dimension {reference.dimension} has no column {reference.dimension_column}.")
        if column != sql_name(reference.name) and documents.join_copies(grammar).get(column) != reference:
            raise Invalid(f"It refers to {reference.dimension_column}, as another of the event's columns is called.")
        periods = ["date", "week", "month", "year"] if grammar.time else []
        column_names([*periods, "sum", "count", "avg", reference.name])

    def _datasets_of(self, program: Program, event: Translated) -> Iterator[_Dataset]:
        grammar = self._grammars[event.grammar_file]
        joinable = self._joinable[event.grammar_file]
        stem = names.stem_of(event.grammar_file.name)
        first_of_dimension = {reference.dimension: reference for reference in reversed(grammar.references)}
        for grain in GRAINS if grammar.time else (None,):
            for reference in joinable:
                table = names.single_table(program.namespace, grammar.metric, grain, reference.dimension)
                yield _Dataset(table, event, grammar.metric, grain, (reference,))
            for dimensions in program.whitelist:
                if all(first_of_dimension.get(dimension) in joinable for dimension in dimensions):
                    table = names.compound_table(program.namespace, stem, grain, dimensions)
                    references = tuple(first_of_dimension[dimension] for dimension in dict.fromkeys(dimensions))
                    yield _Dataset(table, event, grammar.metric, grain, references)

    def _name_datasets(self, datasets: Sequence[_Dataset]) -> None:
        """As in cQube, the first to claim a name has it. Each of the others gets one that cQube does not use."""
        taken = {*self._by_table, *(dataset.table for dataset in datasets)}
        for dataset in datasets:
            event = dataset.event
            name = dataset.table
            if name in self._by_table:
                name = names.own_table(event.name, dataset.grain, [each.name for each in dataset.references], taken)
                taken.add(name)
                owner = self._by_table[dataset.table].name
                self._result.note(event.grammar_file, f"{dataset.table} belongs to {owner}, so this one's is {name}.")
            self._by_table[name] = event
            event.datasets.append(
                documents.dataset_document(name, event.name, dataset.metric, dataset.grain, dataset.references)
            )

    def _note_unread_folders(self) -> None:
        named = {program.folder for program in self._tree.programs}
        for parent in sorted({folder.parent for folder in named if folder.is_relative_to(self._tree.folder)}):
            grammar_files = parent.glob(f"*/*{_grammar_suffix(Kind.EVENT)}")
            for folder in sorted({file.parent for file in grammar_files} - named):
                self._result.note(folder, "No programme in config.json names this folder, so cQube does not read it.")


def _grammar_suffix(kind: Kind) -> str:
    return f"-{kind}.grammar.csv"


def _data_file(grammar_file: Path) -> Path:
    return grammar_file.with_name(grammar_file.name[: -len("grammar.csv")] + "data.csv")


def _is_csv(file: Path) -> bool:
    return file.suffix.lower() == ".csv" and not file.name.startswith((".", "~"))

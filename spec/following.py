"""Making the other specs follow a renamed field: the datasets that read it, and the rules and `expect` that name it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from cubemill.core.errors import Conflict
from cubemill.spec.catalog import Catalog
from cubemill.spec.columns import Column, Using, name_pairs
from cubemill.spec.datasets.model import LATEST
from cubemill.spec.datasets.scope import column_named_by, find_column, names_in
from cubemill.spec.expectations import expectation_of
from cubemill.spec.model import Expect, FieldChange, Rule, Spec
from cubemill.spec.names import sql_name

Document = Mapping[str, Any]
Changes = Mapping[int, FieldChange]  # by spec id

_CQUBE_INPUT_KEYS = {"group_by", "column", "filter_col"}
_CQUBE_OUTPUT_KEYS = {"required", "key", "numerator_col", "denominator_col"}


def follow_expect(catalog: Catalog, event: Spec, changes: Changes) -> Expect | None:
    """The event's `expect`, which goes on naming the same columns."""
    expectation = expectation_of(event, catalog)
    if expectation is None:
        return None
    given = expectation.given
    pairs = {ours.name: theirs.name for ours, theirs in zip(expectation.event_using, expectation.using, strict=True)}
    using = _follow_using(given.using, pairs, event, expectation.dimension, changes)
    date = _name_after(event, given.date_field or expectation.date.field, changes, event)
    return replace(given, using=using, date_field=given.date_field and date)


def follow_references(catalog: Catalog, spec: Spec, changes: Changes) -> tuple[Rule, ...]:
    """The spec's rules, in which each `references` goes on matching the same columns."""
    followed = {}
    for reference in spec.references:
        dimension = catalog.specs[reference.dimension_id]
        pairs = dict(zip((column.name for column in reference.columns), reference.dimension_names, strict=True))
        using = _follow_using(reference.rule.using, pairs, spec, dimension, changes)
        as_of = reference.rule.as_of
        if as_of is not None and as_of != LATEST:
            as_of = _name_after(spec, as_of, changes, spec)
        followed[reference.rule] = replace(reference.rule, using=using, as_of=as_of)
    return tuple(followed.get(rule, rule) for rule in spec.definition.rules)


def _follow_using(given: Using, pairs: Mapping[str, str], spec: Spec, dimension: Spec, changes: Changes) -> Using:
    """`pairs` are the columns that it matches. If it left them to a key that changes, it now names them."""
    new_pairs = {
        _name_after(spec, ours, changes, spec): _name_after(dimension, theirs, changes, spec)
        for ours, theirs in pairs.items()
    }
    has_new_key = changes.get(dimension.id, FieldChange()).has_new_key
    if new_pairs == pairs and (given or not has_new_key):
        return given
    return _using(new_pairs)


def _name_after(owner: Spec, name: str, changes: Changes, user: Spec) -> str:
    new_name = changes.get(owner.id, FieldChange()).name_after(name)
    if new_name is None:
        what = f"the {user}" if user.plan else f"a rule or the expect of the {user}"
        raise Conflict(
            f"'{name}' cannot be dropped from the {owner} while {what} uses it; change or delete that first",
            spec_ids=[owner.id, user.id],
        )
    return new_name


def _using(pairs: Mapping[str, str]) -> Using:
    if all(sql_name(ours) == sql_name(theirs) for ours, theirs in pairs.items()):
        return tuple(pairs)
    return dict(pairs)


class DatasetFollower:
    """Rewrites the document of a derived dataset, or of a query in the same form, with its inputs' new names.

    A column that the dataset groups by is renamed there too, which `renamed` records. Measures keep their names.
    """

    def __init__(self, catalog: Catalog, changes: Changes, user: Spec, sources: Sequence[Spec]) -> None:
        self._catalog = catalog
        self._changes = changes
        self._user = user
        self._sources = sources
        self.dimensions: list[Spec] = []
        self.renamed: dict[str, str] = {}

    def follow(self, document: Document) -> Document:
        if "input" in document:
            return self._follow_cqube(document)
        followed = dict(document)
        if document.get("join"):
            followed["join"] = [self._join(join) for join in document["join"]]
        if document.get("where"):
            followed["where"] = self._where(document["where"])
        if document.get("group_by"):
            followed["group_by"] = [self._group(group) for group in document["group_by"]]
        if document.get("measures"):
            followed["measures"] = {name: self._measure(measure) for name, measure in document["measures"].items()}
        return followed

    def _join(self, join: Document) -> Document:
        pairs = name_pairs(join["using"])
        followed = dict(join)
        if join.get("as_of") not in (None, LATEST):
            followed["as_of"] = self.expression(join["as_of"])
        new_pairs = self._join_columns(join["dimension"], pairs)
        if new_pairs != pairs:
            followed["using"] = _using(new_pairs)
        return followed

    def _join_columns(self, dimension_name: str, pairs: Mapping[str, str]) -> dict[str, str]:
        """Adds a dimension to the inputs, and gives the new names of the columns on the two sides of its join."""
        dimension = self._catalog.named(dimension_name)
        if dimension is None:
            return dict(pairs)
        new_pairs = {
            self._joined_on(ours): _name_after(dimension, theirs, self._changes, self._user)
            for ours, theirs in pairs.items()
        }
        self.dimensions.append(dimension)
        return new_pairs

    def _joined_on(self, given: str) -> str:
        """The new name of a column that a join is on, with its prefix if it has one."""
        prefix, _, name = given.partition(".")
        if name and any(spec.table == sql_name(prefix) for spec in (*self._sources, *self.dimensions)):
            return f"{prefix}.{sql_name(self.column(name, prefix))}"
        return self.column(given)

    def _where(self, where: str | Document) -> str | Document:
        if isinstance(where, str):
            return self.expression(where)
        return {self.expression(column): tests for column, tests in where.items()}

    def _group(self, group: str | Document) -> str | Document:
        if not isinstance(group, str):
            return {key: text if key == "name" else self.expression(text) for key, text in group.items()}
        new_group = self.expression(group)
        if new_group != group:
            [(prefix, name), *_] = names_in(group, self._input_columns())
            self.renamed[name] = self.column(name, prefix)
        return new_group

    def _measure(self, measure: Document) -> Document:
        followed = {}
        for key, value in measure.items():
            if key == "where":
                value = value and self._where(value)
            elif key == "percent":
                value = [self.output(name) for name in value]
            elif key == "formula":
                value = rename_in(value, self.output, self._user.columns)
            elif key == "percentile":
                value = [self.expression(value[0]), *value[1:]]
            elif isinstance(value, str) and value != "*":
                value = self.expression(value)
            followed[key] = value
        return followed

    def expression(self, text: str) -> str:
        return rename_in(text, self.column, self._input_columns())

    def _input_columns(self) -> list[Column]:
        return [column for spec in (*self._sources, *self.dimensions) for column in spec.columns]

    def output(self, name: str, prefix: str = "") -> str:
        """The new name of one of the dataset's own columns."""
        return FieldChange(renamed=self.renamed).name_after(name) or name

    def column(self, name: str, prefix: str = "") -> str:
        """For each source, a name means its own column, or else that of the first join that has one."""
        named = [spec for spec in (*self._sources, *self.dimensions) if spec.table == sql_name(prefix)]
        searches = [[spec, *self.dimensions] for spec in named[:1] or self._sources]
        owners = [next((spec for spec in inputs if _has_column(spec, name)), None) for inputs in searches]
        new_names = [_name_after(owner, name, self._changes, self._user) for owner in owners if owner]
        if not new_names:
            return name
        new_name = new_names[0]
        new_owners = [next((spec for spec in inputs if self._will_have(spec, new_name)), None) for inputs in searches]
        if new_owners != owners or len(set(map(sql_name, new_names))) > 1:
            raise self._clash(name, new_names)
        return new_name

    def _will_have(self, spec: Spec, name: str) -> bool:
        change = self._changes.get(spec.id, FieldChange())
        return any(sql_name(change.name_after(column.name) or "") == sql_name(name) for column in spec.columns)

    def _clash(self, name: str, new_names: Sequence[str]) -> Conflict:
        spec_ids = [spec.id for spec in (self._user, *self._sources, *self.dimensions)]
        if len(set(map(sql_name, new_names))) > 1:
            return Conflict(
                f"The {self._user} reads '{name}' from each of its sources, so it must have one name in all. "
                "Rename it in all of them with one cubemill apply",
                spec_ids=spec_ids,
            )
        return Conflict(
            f"The {self._user} would find '{new_names[0]}' in two of its inputs, and read the wrong one; "
            "choose another name",
            spec_ids=spec_ids,
        )

    def _follow_cqube(self, document: Document) -> Document:
        """In cQube's format names are scattered through a wrapper, where the key above each says what it is."""
        recipe: Any = self._user.definition.derivation
        pairs: dict[str, str] = {}
        using = pairs
        if self._user.plan and self._user.plan.lookups:
            pairs = dict(zip(recipe.join.using, recipe.join.dimension_using or recipe.join.using, strict=True))
            using = self._join_columns(recipe.join.dimension, pairs)
        for group in recipe.group_by:
            self._group(group)
        record = self._user.definition.schema or {}

        def follow(node: Any) -> Any:
            if not isinstance(node, Mapping):
                return node
            has_same_type = node.get("type") == record.get("type")
            if has_same_type and list(node.get("properties", ())) == list(record["properties"]):
                fields = {self.output(field): schema for field, schema in node["properties"].items()}
                return {**follow({**node, "properties": {}}), "properties": fields}
            followed = {}
            for key, value in node.items():
                if key in _CQUBE_INPUT_KEYS:
                    value = _map_names(value, self.column)
                elif key in _CQUBE_OUTPUT_KEYS:
                    value = _map_names(value, self.output)
                followed[key] = follow(value)
            if "merge_on_col" in node and using != pairs:
                followed |= {"merge_on_col": list(using), "dimension_col": list(using.values())}
            return followed

        followed_document: Document = follow(document)
        return followed_document


def _has_column(spec: Spec, name: str) -> bool:
    return find_column(spec.columns, sql_name(name)) is not None


def rename_in(text: str, rename: Callable[[str, str], str], columns: Sequence[Column]) -> str:
    """Text that is one of these columns, or an expression, with the names that `rename` gives."""
    from cubemill.spec.expressions.syntax import rename_columns  # sqlglot is slow to import

    is_only_words = text.replace(" ", "").isidentifier()
    if column_named_by(text, columns) or (is_only_words and find_column(columns, sql_name(text))):
        return rename(text, "")
    return rename_columns(text, rename, [column.field for column in columns])


def _map_names(value: Any, rename: Callable[[str], str]) -> Any:
    """Renames the names in a value of cQube's format: each is plain, in a list, or under `pattern`."""
    if isinstance(value, str):
        return rename(value)
    if isinstance(value, list):
        return [_map_names(item, rename) for item in value]
    if isinstance(value, Mapping) and "pattern" in value:
        return {**value, "pattern": _map_names(value["pattern"], rename)}
    return value

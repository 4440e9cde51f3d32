"""Planning the measures that are worked out from a dataset's other columns: formulas and percents."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Type
from cubemill.spec.datasets.model import Formula, Percent
from cubemill.spec.datasets.scope import Reader, names_in
from cubemill.spec.datasets.stored_values import stored
from cubemill.spec.expressions.tree import Call, Expression, Field
from cubemill.spec.names import format_list, sql_name


def plan_formulas(
    formulas: Sequence[Formula | Percent], outputs: Mapping[str, Column], reader: Reader
) -> tuple[tuple[tuple[str, Expression], ...], ...]:
    """The name and value of each, in stages that read only `outputs` and the stages before them."""
    by_name = {sql_name(formula.name): formula for formula in formulas}
    all_columns = [*outputs.values(), *(Column(each.name, name, Type.NUMBER) for name, each in by_name.items())]
    sorter = TopologicalSorter(
        {name: by_name.keys() & _names_used(each, all_columns) for name, each in by_name.items()}
    )
    try:
        sorter.prepare()
    except CycleError as error:
        raise Invalid(f"these measures are worked out from each other: {format_list(error.args[1][1:])}") from None

    known = dict(outputs)
    stages = []
    while sorter.is_active():
        ready = sorted(sorter.get_ready())
        stage = tuple((name, _plan(by_name[name], known, reader)) for name in ready)
        known |= {name: Column(by_name[name].name, name, value.type) for name, value in stage}
        stages.append(stage)
        sorter.done(*ready)
    return tuple(stages)


def _names_used(formula: Formula | Percent, columns: Sequence[Column]) -> set[str]:
    """A measure's own name is left out: it is then reported as unknown, which says more than a cycle of one."""
    if isinstance(formula, Percent):
        names = {sql_name(formula.numerator), sql_name(formula.denominator)}
    else:
        try:
            names = {name for _, name in names_in(formula.expression, columns)}
        except Invalid as error:
            raise Invalid(f"in the formula '{formula.name}', {error}") from None
    return names - {sql_name(formula.name)}


def _plan(formula: Formula | Percent, known: Mapping[str, Column], reader: Reader) -> Expression:
    if isinstance(formula, Percent):
        parts = (_figure(formula, name, known) for name in (formula.numerator, formula.denominator))
        return Call("percent", tuple(parts), Type.NUMBER)
    try:
        return stored(reader.parse(formula.expression, list(known.values())))
    except Invalid as error:
        raise Invalid(
            f"in the formula '{formula.name}', {error}. A formula reads the groups and the other measures "
            f"({format_list(known)})"
        ) from None


def _figure(percent: Percent, given: str, known: Mapping[str, Column]) -> Field:
    column = known.get(sql_name(given))
    if column is None or not column.type.is_numeric:
        numeric = format_list(name for name, output in known.items() if output.type.is_numeric)
        raise Invalid(f"'{percent.name}' is a percent of '{given}', which is not one of its figures ({numeric})")
    return Field(column.name, column.type)

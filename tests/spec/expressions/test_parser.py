"""A bad expression is refused with its place, and the columns in a good one can be listed and renamed."""

import pytest

from cubemill.core.errors import Invalid
from cubemill.spec.columns import Column, Type
from cubemill.spec.expressions.parser import parse
from cubemill.spec.expressions.tree import Field
from cubemill.transformer.sql.compiler import to_sql

COLUMNS = [
    Column("present", "present", Type.INTEGER),
    Column("name", "name", Type.TEXT),
    Column("date", "date", Type.DATE),
    Column("Pass %", "pass_pct", Type.NUMBER),
]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 < presnt", "no column 'presnt' (did you mean 'present'?), at character 5: 1 < ▶presnt"),
        ("true and name > present", "text and an integer do not go together, at character 10"),
        ("present + 1", "this is an integer, where a condition is needed"),
        ("date > '01/02/2023'", "'01/02/2023' is not a date"),
        ("1 < lenght(name)", "no function lenght (did you mean 'length'?), at character 5"),
        ("md5(name) = 'a'", "this function is not allowed"),
        ("present in (select 1)", "a subquery is not allowed"),
        ("true; select 1", "only one expression is allowed, at character 5"),
        ("present >\n  ) 1", "not valid SQL, at character 13"),
        ("name = 'a", "is not closed, at character 8"),
        ("date < current_date", "only for rules"),
        ("date + interval '1 day' > date", "whole days"),
        ("cast(present as numeric(5, 2)) > 1", "with no size"),
        ("lpad(name, present) = ''", "must be a constant"),
        ("floor(present, 2) = 1", "too many arguments"),
        ("", "is empty"),
        pytest.param("true or " * 300 + "true", "at most 2,000 characters", id="long"),
        pytest.param("(" * 900 + "true" + ")" * 900, "at character", id="brackets"),
        pytest.param("date(" * 40 + "date" + ")" * 40, "at character", id="backtracking"),
        pytest.param("1+" * 900 + "1 > 0", "nested too deeply", id="sum"),
        pytest.param("case " * 30 + "1" + " when 1 then 1 when 2 then 2 end" * 30 + " = 1", "too many", id="cases"),
    ],
)
def test_a_mistake_is_refused_with_its_place(text, expected):
    with pytest.raises(Invalid) as refused:
        parse(text, COLUMNS, Type.BOOLEAN)
    assert expected in str(refused.value)


def test_text_that_is_a_fields_name_means_that_field():
    assert parse("Pass %", COLUMNS) == parse('"Pass %"', COLUMNS) == Field("pass_pct", Type.NUMBER)


def test_constants_reach_postgres_only_as_parameters():
    statement, [values] = to_sql(parse("name = 'O''Neil' /* remark */ and present > 41", COLUMNS)).render()
    assert values == ["O'Neil", "41"]
    assert not any(text in statement for text in ("Neil", "41", "remark"))

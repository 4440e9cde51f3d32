"""SQL fragments keep their own parameters however they are combined."""

import pytest

from cubemill.store.db.sql import quote
from cubemill.transformer.sql.fragments import join, parameter, select_list, sql


def fetch(service, query):
    text, arguments = query.render()
    return service.sql(text, *arguments)


def test_a_fragment_may_be_used_twice_and_in_any_order(service):
    first = parameter("it's {first} $1", "text")
    second = sql("{number} + 1", number=parameter("1", "bigint"))
    query = sql("SELECT {second}, {first}, {second}", first=first, second=second)
    assert fetch(service, query) == [(2, "it's {first} $1", 2)]


def test_text_that_looks_like_a_parameter_is_not_one(service):
    name = "$1 {values}"
    query = sql("SELECT {name} FROM (SELECT {values}) AS r", name=quote(name), values=select_list({name: "7"}))
    assert fetch(service, query) == [(7,)]


def test_a_statement_may_have_more_values_than_postgres_allows_arguments():
    numbers = [str(number) for number in range(40_000)]
    _, arguments = join(", ", (parameter(number, "bigint") for number in numbers)).render()
    assert arguments == [numbers]


def test_an_f_string_cannot_drop_a_fragments_parameters():
    with pytest.raises(TypeError, match="combine fragments with sql"):
        f"SELECT {parameter('1', 'bigint')}"

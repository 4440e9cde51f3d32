from decimal import Decimal

import pytest

from tests.harness import unique

DATE, MOMENT = {"type": "string", "format": "date"}, {"type": "string", "format": "date-time"}


def infer(service, content, **fields):
    return service.upload(unique(), content, path="/spec/infer", **fields)


def register_and_load(service, proposal, content, rejected=0, **fields):
    service.call("POST", "/spec/event", proposal["spec"])
    entry = service.load(name := proposal["spec"]["event_name"], content, **fields)
    assert (entry["file_status"], entry["error"], entry["error_data_count"]) == ("Archived", None, rejected)
    return service.call("POST", "/query", {"name": name})["rows"]


def test_each_column_gets_the_narrowest_type_that_loses_nothing(service):
    columns = {
        "code": (["731", "00731"], "string"),
        "long": (["1", "12345678901234567890123"], "string"),
        "phone": (["+919812345678", ""], "string"),
        "count": (["1,30,721", "-4"], "integer"),
        "flag": (["1", "0"], "integer"),
        "price": (["10.00", "3"], "number"),
        "open": (["Yes", "no"], "boolean"),
        "day": (["01/02/2023", "13/02/2023"], DATE),
        "no_day": (["2023-02-31", "2023-02-01"], "string"),
        "at": (["2023-02-01 09:30", "2023-02-01"], MOMENT),
        "mixed": (["1", "NA"], "string"),
        "empty": (["", " "], "string"),
    }
    content = "\n".join(map(";".join, [columns, *zip(*(cells for cells, _ in columns.values()), strict=True)]))
    proposal = infer(service, content)
    record = proposal["spec"]["schema"]
    assert record["properties"] == {
        name: {"type": kind} if isinstance(kind, str) else kind for name, (_, kind) in columns.items()
    }
    assert set(columns) - set(record["required"]) == {"phone", "empty"}
    assert register_and_load(service, proposal, content)[0]["day"] == "2023-02-01"


def test_last_row_of_a_long_file_counts(service):
    content = "a,b,filler\n" + f"1,2,{'x' * 1000}\n" * 10_000 + "007,2.5,\n"
    record = infer(service, content)["spec"]["schema"]
    assert (record["properties"]["a"], record["properties"]["b"]) == ({"type": "string"}, {"type": "number"})
    assert record["required"] == ["a", "b"]


def test_one_column_proves_the_date_order_and_decimal_mark_of_the_others(service):
    content = "opened;closed;rate;amount\n25/01/2023;01/02/2023;7,5;1,234\n"
    proposal = infer(service, content)
    assert not proposal["choices"]
    assert register_and_load(service, proposal, content) == [
        {"opened": "2023-01-25", "closed": "2023-02-01", "rate": 7.5, "amount": Decimal("1.234")}
    ]


def test_ambiguous_column_stays_text_until_an_option_settles_it(service):
    content = "day;amount\n01/02/2023;1,234\n"
    proposal = infer(service, content)
    assert {option for choice in proposal["choices"] for option in choice["options"]} == {"date_format", "decimal"}
    assert register_and_load(service, proposal, content) == [{"day": "01/02/2023", "amount": "1,234"}]

    proposal = infer(service, content, date_format="%m/%d/%Y", decimal=".", keep="date_format,decimal")
    assert not proposal["choices"]
    assert register_and_load(service, proposal, content) == [{"day": "2023-01-02", "amount": 1234}]


@pytest.mark.parametrize(
    "header",
    [
        "a,,c",
        ",b,c",
        "a,A,a ",
        "a,a,a",
        "Class Size,class_size,%",
        "xmin,_version,#",
        f"{'विद्यालय' * 9},{'x' * 70}1,{'x' * 70}2",
    ],
)
def test_awkward_headers_keep_every_column(service, header):
    content = f"{header}\n1,2,3\n4,5,6\n"
    rows = register_and_load(service, infer(service, content), content)
    assert [list(row.values()) for row in rows] == [[1, 2, 3], [4, 5, 6]]


def test_stated_columns_rename_and_set_aside(service):
    content = "School ID,Remarks,Pupils\n1,x,2\n"
    proposal = infer(service, content, columns={"schoolid": "udise", "Remarks": None})
    assert register_and_load(service, proposal, content) == [{"udise": "1", "pupils": 2}]


def test_total_row_does_not_spoil_a_type_but_a_namesake_counts(service):
    content = "Report\nday,n\n2023-01-01,1\n2023-01-02,2\nTotal,3\n"
    proposal = infer(service, content)
    assert proposal["spec"]["schema"]["properties"]["day"] == DATE
    assert "is a total" in proposal["notes"][-1]
    register_and_load(service, proposal, content, rejected=1)

    content = content.replace("Total,3", "Total,70")
    assert len(register_and_load(service, infer(service, content), content)) == 3


def test_json_values_are_taken_as_typed(service):
    content = '[{"id": "5", "n": 1, "day": "2023-01-01", "more": {"a": 1}}, {"id": "6", "n": 2.5, "day": null}]'
    proposal = infer(service, content, file_name="data.json")
    assert proposal["spec"]["schema"]["properties"] == {
        "id": {"type": "string"},
        "n": {"type": "number"},
        "day": {"type": ["string", "null"], "format": "date"},
        "more": {"type": "object"},
    }
    assert len(register_and_load(service, proposal, content, file_name="data.json")) == 2


def test_name_comes_from_the_file_and_an_empty_file_is_refused(service):
    proposal = service.upload("", "a\n1\n", "dimension", path="/spec/infer", file_name="Schools (2023).csv")
    assert proposal["spec"]["dimension_name"] == "schools_2023"
    assert "empty" in infer(service, "", status=400)["message"]


def test_what_suits_only_this_file_is_kept_only_if_asked_for(service):
    content = "day;name\n01/02/2023;José\n".encode("cp1252")
    options = {"encoding": "cp1252", "date_format": "%m/%d/%Y", "delimiter": ";"}
    proposal = infer(service, content, **options)
    assert proposal["spec"]["read"] == {"delimiter": ";"}
    assert "encoding, date format" in proposal["notes"][-1]
    assert register_and_load(service, proposal, "day;name\n13/02/2023;José\n") == [
        {"day": "2023-02-13", "name": "José"}
    ]

    assert infer(service, content, **options, keep="encoding, date_format")["spec"]["read"] == options
    assert "keep names" in infer(service, content, **options, keep="sheet", status=400)["message"]


def test_a_proposed_key_replaces_a_corrected_row_and_no_other_day(service):
    proposal = infer(service, "date,school_id,present\n2025-04-01,a,1\n2025-04-01,b,2\n")
    register_and_load(service, proposal, "date,school_id,present\n2025-04-01,a,1\n2025-04-01,b,2\n")
    name = proposal["spec"]["event_name"]
    service.load(name, "date,school_id,present\n2025-04-01,a,3\n2025-04-02,b,4\n")
    assert service.rows(name, "present") == [(2,), (3,), (4,)]

from decimal import Decimal

import pytest

from tests.harness import schema

LONG = "1234567890" * 4
FITS = "1234567890123456.12345678901234567891"


@pytest.mark.parametrize(("average_count", "rejected"), [(150, [3, 4, 5]), (135, [])])
def test_a_long_number_under_many_averages_costs_at_most_its_row(service, average_count, rejected):
    event = service.register(schema(school="string", amount="number"))
    measures = {f"mean_{number}": {"avg": "amount"} for number in range(average_count)}
    dataset = service.derive(event, group_by=["school"], measures=measures)
    rows = [f"a,{FITS}", f"b,{LONG}", f"c,0.{LONG}", "a,1e-24", f"a,{FITS}", "d,2.500000000000000000000000"]
    entry = service.load(event, "\n".join(["school,amount", *rows]))
    assert entry["file_status"] == "Archived", entry["error"]
    assert [error["row"] for error in service.errors(entry["pid"])] == rejected
    assert service.rows(dataset, "school, mean_0")[-1] == ("d", Decimal("2.5"))

    reply = service.send(event, [{"school": "e", "amount": Decimal(LONG)}, {"school": "e", "amount": 1}])
    service.run(event)
    assert reply["invalid_record_count"] == bool(rejected)
    assert service.entry(reply["pid"])["file_status"] == "Archived"

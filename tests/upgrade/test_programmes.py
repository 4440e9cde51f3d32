"""An event that a release stored in cQube v5's format belongs to the first programme that names itself."""


def test_a_stored_event_takes_one_programme_and_asks_about_a_second(upgraded):
    rows = "paid_on,amount\n2025-06-20,5\n"
    assert upgraded.upload("fee", rows, program_name="fees")["duplicate"] is False
    assert upgraded.upload("fee", rows, program_name="fines", status=400)["error_code"] == "other_program"

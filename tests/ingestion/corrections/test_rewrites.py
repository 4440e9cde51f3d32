"""Telling what a spreadsheet did to a cell from what a person did."""

import pytest

from cubemill.ingestion.corrections.rewrites import is_rewritten

REWRITTEN = """
00731 > 731 | 1.50 > 1.5 | 1.5 > 1,5 | 12.0 > 12 | 1,234 > 1234 | 1,00,000 > 100000 | (5) > -5 | 5- > -5 | -0.0 > 0
1e5 > 1.00E+05 | 12E3 > 1.20E+04 | 272501234567 > 2.72501E+11 | 272501234567 > 2,72501E+11 | +9198765 > 9198765
272501234567891234 > 2.72501234567891E+017 | 272501234567891234 > 272501234567891000 | 5% > 5.00% | 5% > 0.05
0.12345678901234567890 > 0.123456789012346 | 0.12345678901234567890 > 0.123456789 | $5 > $5.00 | true > TRUE
2025-04-06 > 4/6/2025 | 2025-04-06 > 06-04-2025 | 2025-04-06 > 06/04/25 | 1955-04-06 > 06-Apr-55 | 6 Apr 2025 > 04/06/25
25/04/2025 > 04/25/25 | 2025-04-06 05:30:15 > 4/6/2025 5:30 | 10:30 > 10:30:00 AM | 9:05 pm > 21:05:00
25:30 > 25:30:00 | 1-2 > 02/01/27 | 3/4 > 04-Mar | Apr-25 > 04/25/27 | MARCH1 > 1-Mar | 2025-04 > Apr-25
"""
CHANGED = """
731 > 00731 | 00731 > 732 | 00731 > 0731 | 2.55 > 2.6 | 2.5 > 3 | 1.5 > 15 | 5% > 5 | -5 > 5 | 1250 > 1300 | two > 2
272501234567 > 272501234568 | 272501234567 > 2.72502E+11 | 2.72501E+11 > 272501234567 | true > FALSE | pune > PUNE
2025-04-06 > 2025-06-04 | 2025-04-06 > 4/7/2025 | 2025-04-06 > 4/6/2024 | 31/02/2025 > 01/02/2025 | 1-2 > 2-1
10:30 > 10:30 PM | 10:30 > 10:31:00 | 2025-04-06 05:30 > 2025-04-06 | 2024-25 > 2025-26 | 1.2.3 > 2.1.3
1234567890123456789 > 1234567890123456788 | 0 > 0.5 | 12 > 1-Feb
"""


def pairs(text):
    return [pair.strip().split(" > ") for line in text.strip().splitlines() for pair in line.split("|")]


@pytest.mark.parametrize(("first", "sent"), pairs(REWRITTEN))
def test_a_spreadsheet_could_have_done_it(first, sent):
    assert is_rewritten(first, sent)


@pytest.mark.parametrize(("first", "sent"), pairs(CHANGED))
def test_only_a_person_would_have_done_it(first, sent):
    assert not is_rewritten(first, sent)

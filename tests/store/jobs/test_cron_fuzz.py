"""Whatever is typed as a schedule, it is refused or names rising times."""

import random
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

import pytest

from cubemill.core.errors import Invalid
from cubemill.store.jobs.cron import Cron
from tests.fuzzing import bounded, seeds

WORKING = ["0 0 19 ? * MON-FRI", "0 19 * * 1-5", "0 19 ? * MON-FRI *", "* * * L * ? *", "0 30 2 ? * 6#3", "* * 30 2 *"]
NUMBERS = ["0", "1", "2", "5", "7", "8", "12", "23", "29", "31", "59", "60", "007", "1969", "2030", "2099", "9" * 30]
WORDS = ["*", "?", "L", "LW", "W", "MON", "sun", "SAT", "FEB", "DEC", "", "@daily", "٣", "ß", "\0"]
SHAPES = ["{}", "{}", "{}", "{}-{}", "{}/{}", "{},{}", "{}#{}", "{}-{}/{}", "{}L", "{}W", "L-{}", "*/{}", "{}{}"]
ZONES = ["UTC", "Asia/Kolkata", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Africa/Casablanca"]


def mutated(chance):
    fields = chance.choice(WORKING).split()
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(fields))
        field = chance.choice(SHAPES).format(*chance.choices(NUMBERS * 2 + WORDS, k=3))
        fields[at : at + chance.choice([0, 1, 1, 1, 1])] = [field]
    return " ".join(fields)


@pytest.mark.parametrize("seed", seeds(4))
def test_a_mutated_expression_is_refused_or_names_rising_times(seed):
    chance, worked = random.Random(seed), 0
    for _ in range(400):
        text, zone = mutated(chance), chance.choice(ZONES)
        start = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=chance.randrange(4 * 366 * 86400))
        with bounded(text, zone, start):
            try:
                cron = Cron.parse(text, zone)
            except Invalid:
                continue
            times = list(islice(cron.times_after(start), 3))
            assert all(earlier < later for earlier, later in pairwise([start, *times]))
            if len(times) > 1:  # the clock asks again from each tick
                assert next(cron.times_after(times[0])) == times[1]
            worked += bool(times)
    assert worked

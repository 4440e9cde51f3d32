"""Datasets that use expressions, medians, several sources and history, each beside plain SQL that gives its rows.

The SQL shares no code with the service. A name in braces is a spec's table.
"""

from typing import NamedTuple

DAYS = ["2024-03-31", "2024-04-01", "2024-06-30", "2024-07-01", "2025-01-15"]
_EVERY_DAY = "{{" + ",".join(["-infinity", *DAYS, "infinity"]) + "}}"


class Case(NamedTuple):
    definition: dict
    sql: str
    unmatched: str | None = None  # the school and the number of rows of each unmatched key


def as_of(day, *brought, using="school"):
    """Joins a row `e` to what the register said on its day. With no day, that must be the same on every day."""
    return f"""LEFT JOIN LATERAL (
        WITH days AS (
            SELECT unnest(CASE WHEN {day} IS NULL THEN '{_EVERY_DAY}'::date[] ELSE ARRAY[{day}] END) AS day
        ), offers AS (
            SELECT day, r.*, rank() OVER (PARTITION BY day ORDER BY f.position DESC)
            FROM days, {{register}} AS r JOIN ingestion.file_tracker AS f ON f.pid = r._file_id
            WHERE r.{using} = e.{using} AND coalesce(r.opened <= day, true) AND coalesce(day < r.closed, true)
              AND NOT EXISTS (SELECT FROM {{register}} AS later WHERE later.school = r.school AND later.opened <= day
                              AND later.opened > coalesce(r.opened, '-infinity'))
        )
        SELECT true AS matched, {", ".join(f"min({name}) AS {name}" for name in brought)} FROM offers WHERE rank = 1
        HAVING count(DISTINCT day) = (SELECT count(*) FROM days) AND count(DISTINCT ROW({", ".join(brought)})) = 1
    ) AS s ON true"""


def percentile(value, fraction=0.5, where="true"):
    ordered = f"WITHIN GROUP (ORDER BY {value}) FILTER (WHERE {where})"
    return f"(percentile_cont({fraction}) {ordered})::numeric"


LATEST = """LEFT JOIN LATERAL (
    SELECT true AS matched, block FROM {register} WHERE school = e.school ORDER BY opened DESC NULLS LAST LIMIT 1
) AS s ON true"""
YEAR = "make_date(extract(year FROM date)::int - (extract(month FROM date) < 4)::int, 4, 1)"
FEBRUARY_QUARTER = """(SELECT max(first)::date FROM generate_series(timestamp '2020-02-01', '2040-02-01', '3 months')
                       AS first WHERE first <= date)"""
LOCAL_DAY = "(at AT TIME ZONE 'Asia/Kolkata')::date"
REGISTER = {"dimension": "register", "using": "school"}
KEEP = {"unmatched": "keep"}
BOTH = """(SELECT date, school, present, marked, NULL::bigint AS served, true AS is_mark FROM {marks}
           UNION ALL SELECT date, school, NULL, NULL, served, false FROM {meals})"""

CASES = {
    "stages": Case(
        {
            "from": "marks",
            "where": "coalesce(present, 0) <= marked or grade is null",
            "year_starts": 4,
            "group_by": [{"year": "date"}, {"name": "stage", "value": "case when grade <= 5 then 'low' else 'up' end"}],
            "measures": {
                "absent": {"sum": "marked - present"},
                "doubled": {"formula": "2 * share"},
                "share": {"formula": "round(absent / full_rows, 2)"},
                "full_rows": {"count": "*", "where": "present + marked > 0"},
                "gaps": {"count_distinct": "abs(marked - present)"},
                "widest": {"max": "marked - present"},
                "label": {"formula": "upper(stage) || '-' || full_rows"},
            },
        },
        f"""SELECT year, stage, absent, 2 * round(absent / nullif(n, 0), 2), round(absent / nullif(n, 0), 2), n, gaps,
                   widest, upper(stage) || '-' || n
            FROM (SELECT {YEAR} AS year, CASE WHEN grade <= 5 THEN 'low' ELSE 'up' END AS stage,
                         sum(marked - present) AS absent, count(*) FILTER (WHERE present + marked > 0) AS n,
                         count(DISTINCT abs(marked - present)) AS gaps, max(marked - present) AS widest
                  FROM {{marks}} WHERE coalesce(present, 0) <= marked OR grade IS NULL GROUP BY 1, 2) AS g""",
    ),
    "middles": Case(
        {
            "from": "log",
            "year_starts": 2,
            "group_by": [{"quarter": "date"}],
            "measures": {
                "typical": {"median": "present"},
                "high": {"percentile": ["present", 0.9]},
                "lowest": {"percentile": ["score", 0]},
                "highest": {"percentile": ["score * 2", 1], "where": {"grade": [5, 6]}},
                "spread": {"formula": "high - typical"},
                "least": {"min": "score"},
            },
        },
        f"""SELECT {FEBRUARY_QUARTER}, {percentile("present")}, {percentile("present", 0.9)}, min(score),
                   max(score * 2) FILTER (WHERE grade IN (5, 6)),
                   {percentile("present", 0.9)} - {percentile("present")}, min(score)
            FROM {{log}} GROUP BY 1""",
    ),
    "overall": Case(
        {
            "from": "marks",
            "measures": {"typical": {"median": "score"}, "top": {"max": "score"}, "first": {"min": "at"}},
        },
        f"SELECT {percentile('score')}, max(score), min(at) FROM {{marks}} HAVING count(*) > 0",
    ),
    "each_day": Case(
        {
            "from": "log",
            "group_by": ["date", "school"],
            "measures": {"absent": {"sum": "marked - present"}, "half": {"formula": "absent / 2"}},
        },
        "SELECT date, school, sum(marked - present), sum(marked - present) / 2 FROM {log} GROUP BY 1, 2",
    ),
    "as_then": Case(
        {
            "from": "marks",
            "join": [REGISTER],
            "group_by": ["date", "block"],
            "measures": {"present": {"sum": "present"}, "typical": {"median": "present"}, "most": {"max": "present"}},
        },
        f"""SELECT date, block, sum(present), {percentile("present")}, max(present)
            FROM {{marks}} AS e {as_of("e.date", "block")} WHERE matched GROUP BY 1, 2""",
        f"SELECT school, count(*) FROM {{marks}} AS e {as_of('e.date', 'block')} WHERE matched IS NULL GROUP BY 1",
    ),
    "of_then": Case(
        {
            "from": "as_then",
            "group_by": ["block"],
            "measures": {"usual": {"median": "present"}, "top": {"max": "most"}},
        },
        f"SELECT block, {percentile('present')}, max(most) FROM {{as_then}} GROUP BY 1",
        f"SELECT school, count(*) FROM {{marks}} AS e {as_of('e.date', 'block')} WHERE matched IS NULL GROUP BY 1",
    ),
    "as_now": Case(
        {
            "from": "log",
            "join": [REGISTER | KEEP | {"as_of": "latest"}],
            "where": "grade <> 7",
            "group_by": ["block"],
            "measures": {"rows": {"count": "*"}, "last": {"max": "date"}},
        },
        f"SELECT block, count(*), max(date) FROM {{log}} AS e {LATEST} WHERE grade <> 7 GROUP BY 1",
        f"SELECT school, count(*) FROM {{log}} AS e {LATEST} WHERE grade <> 7 AND matched IS NULL GROUP BY 1",
    ),
    "zones": Case(
        {
            "from": "log",
            "timezone": "Asia/Kolkata",
            "join": [REGISTER | KEEP | {"as_of": "at"}, {"dimension": "blocks", "using": "block", **KEEP}],
            "group_by": [{"day": "at"}, {"name": "area", "value": "coalesce(zone, -1)"}],
            "measures": {"free": {"sum": "seats - present"}, "mean": {"avg": "seats"}, "few": {"min": "seats"}},
        },
        f"""SELECT {LOCAL_DAY}, coalesce(zone, -1), sum(seats - present), avg(seats), min(seats)
            FROM {{log}} AS e {as_of(LOCAL_DAY, "block", "seats")} LEFT JOIN {{blocks}} USING (block) GROUP BY 1, 2""",
    ),
    "by_seats": Case(  # a join on other columns than the key, in which rows compete and may be ambiguous
        {
            "from": "as_then",
            "join": [{"dimension": "register", "using": "block", **KEEP}],
            "group_by": ["seats"],
            "measures": {"present": {"sum": "present"}},
        },
        f"SELECT seats, sum(present) FROM {{as_then}} AS e {as_of('e.date', 'seats', using='block')} GROUP BY 1",
    ),
    "per_pupil": Case(
        {
            "from": ["marks", "meals"],
            "join": [REGISTER | KEEP | {"as_of": "date"}],
            "year_starts": 4,
            "group_by": [{"year": "date"}, "block"],
            "measures": {
                "present": {"sum": "marks.present"},
                "absent": {"sum": "marks.marked - marks.present"},
                "served": {"sum": "served"},
                "typical": {"median": "meals.served"},
                "most": {"max": "present"},
                "days": {"count": "meals.*"},
                "schools": {"count_distinct": "marks.school"},
                "per_pupil": {"formula": "round(served / present, 2)"},
            },
        },
        f"""SELECT {YEAR}, block, sum(present), sum(marked - present), sum(served), {percentile("served")},
                   max(present), count(*) FILTER (WHERE NOT is_mark), count(DISTINCT school) FILTER (WHERE is_mark),
                   round(sum(served) / nullif(sum(present), 0), 2)
            FROM {BOTH} AS e {as_of("e.date", "block")} GROUP BY 1, 2""",
        f"SELECT school, count(*) FROM {BOTH} AS e {as_of('e.date', 'block')} WHERE matched IS NULL GROUP BY 1",
    ),
    "daily": Case(
        {
            "from": ["meals", "marks"],
            "group_by": ["date", "school"],
            "measures": {"served": {"sum": "served"}, "least": {"min": "present"}, "usual": {"median": "present"}},
        },
        f"SELECT date, school, sum(served), min(present), {percentile('present')} FROM {BOTH} AS e GROUP BY 1, 2",
    ),
    "twice": Case(  # one load changes both sources, and one dimension's file may change both and their joins
        {
            "from": ["meals", "daily"],
            "join": [REGISTER],
            "group_by": ["block"],
            "measures": {"sent": {"sum": "meals.served"}, "summed": {"sum": "daily.served"}, "top": {"max": "least"}},
        },
        f"""SELECT block, sum(sent), sum(summed), max(least) FROM (
                SELECT date, school, served AS sent, NULL::numeric AS summed, NULL::bigint AS least FROM {{meals}}
                UNION ALL SELECT date, school, NULL, served, least FROM {{daily}}
            ) AS e {as_of("e.date", "block")} WHERE matched GROUP BY 1""",
    ),
}

"""Grammars, names and paths, with no service."""

import io
import json
import shutil

import pytest

from cubemill.core.errors import Invalid, NotFound
from cubemill.cqube import names
from cubemill.cqube.data_files import readable_data
from cubemill.cqube.grammar import parse_dimension_grammar, parse_event_grammar
from cubemill.cqube.translation import translate
from cubemill.cqube.tree import read_tree

EVENT = ",district,\n,district_id,\ndate,string,integer\ndate,district_id,visits\ntimeDimension,dimension,metric\n"


def datasets_of(translation, event):
    return [each["dataset_name"] for spec in translation.specs if spec.name == event for each in spec.datasets]


def test_hashed_names_are_those_that_cqube_gives():
    assert names.name_code("nas_performance_district0lo0subject0grade") == "U29_T3AnfHd6JmQOXhAQ"
    assert names.compound_table("sch_att", "studentspresent", "Daily", ["gender", "district"]) == (
        "sch_att_studentspresent_z3z0xndjkk9fq2b_yhrf"
    )


def test_long_names_are_cut_as_postgres_cuts_them_and_stay_apart():
    first = names.single_table("n", "m" * 70, "Daily", "school")
    assert first == "n_" + "m" * 61
    assert names.own_table("n_" + "m" * 70, None, ["school"], {first}) == first[:61] + "_2"


@pytest.mark.parametrize(
    "content",
    [
        EVENT.encode("utf-8-sig"),
        EVENT.encode("utf-16"),
        EVENT.replace("\n", "\r\n\r\n").encode(),
        EVENT.replace(",", ";").encode(),
        EVENT.replace(",", " , ").encode(),
        (EVENT.replace("\n", ",,\n") + ",,,,\n").encode(),
        EVENT.replace("visits", '"visits"').encode(),
        EVENT.replace("date,string,", ",,").encode(),
    ],
)
def test_a_grammar_means_the_same_however_it_was_saved(content):
    assert parse_event_grammar(content) == parse_event_grammar(EVENT.encode())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "but this has 0"),
        (b"Visits\n" + EVENT.encode(), "but this has 6"),
        (EVENT.replace("metric", "dimension").encode(), "no column as the metric"),
        (EVENT.replace("metric", "metrics").encode(), "its cell 3 has 'metrics'"),
        (EVENT.replace(",visits", "").encode(), "no name to column 3"),
        (EVENT.replace("visits", "District ID").encode(), "would both be the column 'district_id'"),
        (EVENT.replace("visits", "d\xe9j\xe0").encode("cp1252"), "not UTF-8"),
        (b"," * (2 << 20), "a few short lines"),
    ],
    ids=range(8),
)
def test_a_grammar_that_cannot_be_understood_is_refused_with_its_cause(content, cause):
    with pytest.raises(Invalid, match=cause):
        parse_event_grammar(content)


@pytest.mark.parametrize(("marks", "key"), [(",Index,PK", "c"), ("Index,Index,Index", "b"), (",,", None), ("", None)])
def test_a_dimension_is_keyed_by_its_pk_or_else_its_first_indexed_text(marks, key):
    assert parse_dimension_grammar(f"{marks}\ninteger,string,string\na,b,c".encode()).key == key


@pytest.mark.parametrize(
    ("row", "is_single_quoted"),
    [
        ("'01',5", True),
        ("5;'01'\r\n", True),
        ("5, \"'Reads, then writes'\"", True),
        ("St. Mary's,St. John's", False),
        ('"Reads, then writes",\'4', False),
    ],
)
def test_only_data_in_single_quotes_is_read_by_cqubes_rule(row, is_single_quoted):
    with readable_data(io.BytesIO(f"a,b\n{row}".encode())) as (content, options):
        assert options == ({"quote": "'"} if is_single_quoted else {})
        assert content.read().decode() == "a,b\n" + (row.replace('"', "") if is_single_quoted else row)


def test_a_dimension_that_lacks_types_takes_text_and_says_so():
    grammar = parse_dimension_grammar(b"PK,,\n,float\na,b,c,d")
    assert [field.type for field in grammar.fields] == ["string", "number", "string", "string"]
    assert "2 types for 4 names" in grammar.notes[0]
    assert "a, c, d" in grammar.notes[1]


@pytest.mark.parametrize("start", ["./ingest/STATE", "ingest", ".", "/srv/cqube/impl/c-qube/ingest", ".\\ingest"])
def test_paths_are_found_whatever_root_they_start_from(tree, start):
    config = tree / "config.json"
    config.write_text(config.read_text().replace("./ingest/STATE", json.dumps(start)[1:-1]))
    translation = translate(read_tree(tree.parent))
    assert (len(translation.specs), translation.left_out) == (7, [])


def test_a_programme_may_lie_in_another_tree_and_a_copy_reads_its_own_files(tree, tmp_path):
    copy = shutil.copytree(tree, tmp_path / "ingest/COPY")
    shutil.copytree(tree, tmp_path / "ingest/STATE")
    shutil.copytree(tree, tmp_path / "ingest/NATION")
    config = copy / "config.json"
    config.write_text(config.read_text().replace("STATE/programs/library", "NATION/programs/library"))

    folders = [program.folder.relative_to(tmp_path).parts[1] for program in read_tree(copy).programs]
    assert folders == ["COPY", "COPY", "NATION"]
    with pytest.raises(Invalid, match="several trees"):
        read_tree(tmp_path / "ingest")
    with pytest.raises(NotFound, match=r"no config\.json"):
        read_tree(tree / "programs")


def test_the_first_event_keeps_a_name_that_two_claim(tree):
    translation = translate(read_tree(tree))
    assert "reading_score_district" in datasets_of(translation, "reading_category")
    assert datasets_of(translation, "reading_retest") == ["reading_retest_district_id"]
    assert [str(note) for note in translation.notes] == [
        "programs/reading/retest-event.grammar.csv: reading_score_district belongs to reading_category, "
        "so this one's is reading_retest_district_id."
    ]


def test_each_file_that_is_left_out_is_named_and_stops_nothing_else(tree):
    (tree / "dimensions/topic-dimension.grammar.csv").write_text("Topics\n")
    (tree / "programs/reading/old-event.data.csv").write_text("a\n1\n")
    (tree / "programs/library").rename(tree / "programs/libraries")
    translation = translate(read_tree(tree))

    assert [remark.file for remark in translation.left_out] == [
        "dimensions/topic-dimension.grammar.csv",
        "dimensions/topic-dimension.data.csv",
        "programs/reading/old-event.data.csv",
        "programs/reading/category-event.grammar.csv",
        "programs/library",
    ]
    assert datasets_of(translation, "reading_category") == ["reading_score_district"]
    assert translation.notes[-1].file == "programs/libraries"

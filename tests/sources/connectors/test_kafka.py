from contextlib import closing
from types import SimpleNamespace

import pytest
from confluent_kafka import Consumer, TopicPartition

from cubemill.core.settings import Settings
from cubemill.sources.connectors.kafka.guard import guarded_consumer
from tests import emulators
from tests.harness import PATIENCE_SECONDS, eventually, schema
from tests.sources.connectors.conftest import loaded, messages
from tests.sources.connectors.kafka_relay import gate
from tests.sources.connectors.listeners import Silent


def config_of(address, **stated):
    return {"brokers": [address], "tls": False, "topics": ["meals"], **stated}


def test_each_message_of_each_partition_is_loaded_once_even_if_it_looks_like_an_earlier_one(puller, event, kafka):
    source = puller.source("kafka", config_of(kafka.address, messages_per_file=150), event)
    for _ in range(2):
        kafka.send("meals", messages(range(200)), partitions=3)
        assert puller.pull(source)["files"] == 2

    assert puller.pull(source)["files"] == 0
    assert loaded(puller, event) == sorted([*range(200)] * 2)


def test_a_pattern_takes_in_topics_that_are_made_later(puller, event, kafka):
    source = puller.source("kafka", config_of(kafka.address, topics=[], topic_pattern=r"meals\.\w+"), event)
    kafka.send("meals.north", messages([1]))
    kafka.send("old.meals.north", messages([99]))
    puller.pull(source)
    kafka.send("meals.south", messages([2]))
    puller.pull(source)

    assert loaded(puller, event) == [1, 2]


def test_a_message_that_is_not_json_is_rejected_as_a_row_and_the_rest_flow(puller, kafka):
    event = puller.register(schema(["n"], n="integer", note="string"))
    bad = [b"\xff\xfe\0binary", "words", '{"n": 5}\n{"n": 6}', '{"n": 7, "note": "a\nb"}', b'{"n": 8, "note": "\xe9"}']
    bad += ["", None, "[" * 5000, "12"]
    kafka.send("meals", [*bad[:3], '{\r\n  "n": 9007199254740993,\n  "note": "é\\n"\n}', *bad[3:], '{"n": 2}'])

    run = puller.pull(puller.source("kafka", config_of(kafka.address), event))

    assert puller.rows(event, "n, note") == [(2, None), (9007199254740993, "é\n")]
    assert (run["status"], run["errors"]) == ("PARTIAL", len(bad))
    ((pid,),) = puller.sql("SELECT pid FROM ingestion.file_tracker WHERE ingestion_name = $1", event)
    assert "meals/0 offset 1: b'words'" in puller.http.get(f"/ingestion/files/{pid}/errors.csv").text


def test_a_probe_moves_no_offset(puller, event, kafka):
    kafka.send("meals", messages(range(300)))
    source = puller.source("kafka", config_of(kafka.address), event)

    assert puller.call("POST", f"/data_sources/{source}/probe/files", {})["output"]["records"]
    puller.pull(source)
    assert loaded(puller, event) == list(range(300))


def test_the_group_is_told_the_offsets_but_does_not_decide_them(puller, event, kafka):
    source = puller.source("kafka", config_of(kafka.address, group_id="watchers"), event)
    kafka.send("meals", messages([1, 2]))
    with closing(Consumer({"bootstrap.servers": kafka.address, "group.id": "watchers"})) as other:
        other.commit(offsets=[TopicPartition("meals", 0, 1)], asynchronous=False)
        puller.pull(source)
        assert other.committed([TopicPartition("meals", 0)], PATIENCE_SECONDS)[0].offset == 2
    assert loaded(puller, event) == [1, 2]


def test_messages_that_were_deleted_unread_stop_the_source_until_that_is_accepted(puller, event, kafka):
    source = puller.source("kafka", config_of(kafka.address), event)
    kafka.send("meals", messages([0]))
    puller.pull(source)
    for n in range(1, 8):
        kafka.send("meals", [f'{{"n": {n}{" " * 900_000}}}'])

    assert "meals/0 deleted the offsets 1 to 2 before they were read" in puller.pull(source)["error"]
    puller.call("PUT", f"/data_sources/{source}", {"source_config": config_of(kafka.address, on_gap="oldest")})
    puller.pull(source)
    assert loaded(puller, event) == [0, 3, 4, 5, 6, 7]


def test_a_topic_that_was_recreated_is_not_read_from_the_middle(puller, event, kafka):
    kafka.send("meals", messages([1, 2]))
    with emulators.kafka() as anew, gate(front := SimpleNamespace(address=kafka.address)) as address:
        puller.pull(source := puller.source("kafka", config_of(address), event))
        front.address = anew.address
        for more in ([3], [4, 5]):
            anew.send("meals", messages(more))
            assert "made anew" in puller.pull(source)["error"]
    assert loaded(puller, event) == [1, 2]


def test_sasl_over_tls_needs_the_right_password_and_a_trusted_certificate(puller, event, kafka, certificate):
    kafka.send("meals", messages([1]))

    def pull(password, **stated):
        config = config_of(address, tls=True, username="clerk", **stated)
        return puller.pull(puller.source("kafka", config, event, credentials={"password": password}))

    with gate(kafka, certificate.context(), login=("clerk", "open sesame")) as address:
        assert "certificate verify failed" in pull("open sesame")["error"]
        assert "Not you!" in pull("a guess", ca_certificate=certificate.text)["error"]
        pull("open sesame", ca_certificate=certificate.text)
    assert loaded(puller, event) == [1]


def test_a_broker_that_the_cluster_advertises_must_pass_the_allowlist(puller, event, kafka):
    kafka.send("meals", messages([1]))

    with Silent("127.0.0.2") as broker, gate(kafka, advertised=("127.0.0.2", broker.port)) as address:
        run = puller.pull(puller.source("kafka", config_of(address), event))
        assert "127.0.0.2 is not a public address" in run["error"]
        assert not broker.was_called


def test_a_topic_that_does_not_exist_fails_the_pull(puller, event, kafka):
    assert "has no topic 'meals'" in puller.pull(puller.source("kafka", config_of(kafka.address), event))["error"]


@pytest.mark.parametrize("is_listed", [True, False])
def test_the_client_itself_connects_only_to_allowed_brokers(kafka, is_listed):
    """As for a broker that the cluster names only after the pull has checked them."""

    def is_refused():
        consumer.poll(0.05)
        return any("127.0.0.2" in error.str() and "Permission denied" in error.str() for error in errors)

    kafka.send("meals", messages([1]))
    settings = Settings(source_allowed_hosts="127.0.0.0/8" if is_listed else "127.0.0.1")
    options = {"group.id": "any", "log_level": 0, "error_cb": (errors := []).append}
    with (
        Silent("127.0.0.2") as broker,
        gate(kafka, advertised=("127.0.0.2", broker.port)) as address,
        guarded_consumer([address], options, settings) as consumer,
    ):
        consumer.assign([TopicPartition("meals", 0, 0)])
        eventually(lambda: broker.was_called or is_refused())
        assert broker.was_called == is_listed


def test_missing_rights_on_the_group_are_named(puller, event, kafka):
    kafka.send("meals", messages([1]))
    with gate(kafka, allows_groups=False) as address:
        run = puller.pull(puller.source("kafka", config_of(address), event))

    assert "no rights on the consumer group 'cubemill'" in run["error"]

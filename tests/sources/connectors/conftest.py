"""What the tests of the connectors to stores, file servers, mail and Kafka share."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from tests import emulators
from tests.harness import schema
from tests.sources.connectors.certificates import make_certificate, private_text

NUMBERS = schema(["n"], n="integer")


def csv(*numbers):
    return "".join(f"{line}\n" for line in ("n", *numbers)).encode()


def messages(numbers):
    return [json.dumps({"n": n}) for n in numbers]


def loaded(service, event):
    return [n for (n,) in service.rows(event, "n")]


@pytest.fixture
def event(puller):
    """It has no key, so a row that came twice would show."""
    return puller.register(NUMBERS)


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls") / "server.pem")


@pytest.fixture(scope="session")
def s3():
    with emulators.s3(page_size=3) as running:
        yield running


@pytest.fixture(scope="session")
def google_key():
    """A service account's key file."""
    key = private_text(rsa.generate_private_key(65537, 2048))
    return json.dumps({"client_email": "given@example.org", "private_key_id": "given-id", "private_key": key})


@pytest.fixture
def kafka():
    with emulators.kafka() as running:
        yield running

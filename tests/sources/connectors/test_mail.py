import queue
import select
import socket
from email.message import EmailMessage

import pytest

from tests.harness import PATIENCE_SECONDS, unique
from tests.sources.connectors.conftest import csv, loaded
from tests.sources.connectors.dovecot import PASSWORD, dovecot
from tests.sources.connectors.listeners import serving

PROTOCOLS = pytest.mark.parametrize("protocol", ["imap", "pop3"])


@pytest.fixture(scope="module")
def server(certificate):
    with dovecot(certificate) as running:
        yield running


@pytest.fixture
def mailbox(server, puller, event, certificate):
    class Mailbox:
        def deliver(self, files, folder="INBOX", **headers):
            message = EmailMessage()
            usual = {"From": "Office <office@example.org>", "Subject": "Daily", "Date": "2 Mar 2026 09:00:00 +0530"}
            for name, value in (usual | headers).items():
                message[name] = value
            message.set_content(f"<p>{'A line longer than poplib takes. ' * 100}</p>", cte="8bit")
            for name, content in files.items():
                message.add_attachment(content, "text", "csv", filename=name)
            assert client.append(folder, None, None, bytes(message))[0] == "OK"

        def source(self, protocol="imap", tls="implicit", password=PASSWORD, credentials=None, **stated):
            config = {"host": "127.0.0.1", "port": server.ports[protocol][tls], "protocol": protocol, "tls": tls}
            config |= {"username": username, "ca_certificate": certificate.text, **stated}
            return puller.source("mail", config, event, credentials=credentials or {"password": password})

    with server.log_in(username := unique()) as client:
        Mailbox.client = client
        yield Mailbox()


@PROTOCOLS
@pytest.mark.parametrize("tls", ["implicit", "explicit"])
def test_each_message_is_a_new_file_and_stays_unread(puller, event, mailbox, protocol, tls):
    mailbox.deliver({"daily.csv": csv(1), "logo.png": b"picture", "../é/extra.csv": csv(2)})
    mailbox.deliver({})
    source = mailbox.source(protocol, tls)
    puller.pull(source)
    mailbox.deliver({"daily.csv": csv(3)})

    assert puller.pull(source)["files"] == 1
    assert loaded(puller, event) == [1, 2, 3]
    mailbox.client.select()
    assert mailbox.client.search(None, "UNSEEN")[1] == [b"1 2 3"]


@PROTOCOLS
def test_attachments_are_chosen_by_sender_subject_date_and_file_name(puller, event, mailbox, protocol):
    subject = f"Fwd: {'very ' * 12}DAILY présence"
    mailbox.deliver({"day.csv": csv(1), "notes.csv": csv(90)}, Subject=subject)
    mailbox.deliver({"day.csv": csv(91)}, Subject=subject, From='"office@example.org" <office@example.org.test>')
    mailbox.deliver({"day.csv": csv(92)}, Subject="Weekly présence")
    mailbox.deliver({"day.csv": csv(93)}, Subject=subject, Date="1 Mar 2026 23:00:00 +0530")
    mailbox.deliver({"day.csv": csv(94)}, Subject=subject, Date="3 Mar 2026 00:30:00 +0530")

    choice = {"sender": "Office@example.org", "subject": "daily présence", "since": "2026-03-02", "glob": "day*.csv"}
    puller.pull(mailbox.source(protocol, until="2026-03-02", **choice))

    assert loaded(puller, event) == [1]


def test_a_folder_that_is_recreated_and_repeats_its_uids_is_read_again(puller, event, mailbox):
    mailbox.deliver({"daily.csv": csv(99)})
    source = mailbox.source(folder="Reports")
    for n in (1, 2):
        mailbox.client.create("Reports")
        mailbox.deliver({"daily.csv": csv(n)}, "Reports")
        assert b"UIDNEXT 2" in mailbox.client.status("Reports", "(UIDNEXT)")[1][0]
        puller.pull(source)
        mailbox.client.delete("Reports")

    assert loaded(puller, event) == [1, 2]


def test_an_attachment_is_fetched_though_another_of_its_message_was_before(puller, event, mailbox):
    """As after a crash between the two."""
    mailbox.deliver({"a.csv": csv(1), "b.csv": csv(2)})
    puller.pull(source := mailbox.source(glob="a.csv"))
    config = puller.call("GET", f"/data_sources/{source}")["source_config"]
    puller.call("PUT", f"/data_sources/{source}", {"source_config": config | {"glob": "*.csv"}})

    assert puller.pull(source)["files"] == 1
    assert loaded(puller, event) == [1, 2]


def test_a_malformed_message_does_not_stop_the_rest(puller, event, mailbox):
    mailbox.client.append("INBOX", None, None, b"Subject: =?utf-8?b?A?=\r\n\r\nText\r\n")
    mailbox.deliver({"daily.csv": csv(1)})

    puller.pull(mailbox.source(subject="daily"))

    assert loaded(puller, event) == [1]


@PROTOCOLS
def test_a_wrong_password_or_an_unknown_certificate_fails_the_pull_with_the_cause(puller, server, mailbox, protocol):
    assert puller.pull(mailbox.source(protocol, password="a guess"))["error"].endswith("] Authentication failed.")
    plain = mailbox.source(protocol, port=server.ports[protocol]["explicit"])
    assert "set tls to explicit" in puller.pull(plain)["error"]
    for tls in ("implicit", "explicit"):
        assert "is not trusted" in puller.pull(mailbox.source(protocol, tls, ca_certificate=None))["error"]


def test_replace_is_refused_since_a_correction_would_be_added(puller, mailbox):
    path = f"/data_sources/{mailbox.source()}"
    puller.call("PUT", path, {"on_change": "replace"})

    assert "give the spec a key" in puller.call("PUT", f"{path}/activate", status=400)["message"]


def test_unseen_leaves_out_what_someone_has_read(puller, event, mailbox):
    for n in (1, 2):
        mailbox.deliver({"daily.csv": csv(n)})
    mailbox.client.select()
    mailbox.client.store("1", "+FLAGS", r"\Seen")
    puller.pull(mailbox.source(unseen=True, since="2026-03-01"))

    assert loaded(puller, event) == [2]


@PROTOCOLS
def test_oauth_logs_in_with_a_fetched_token(puller, event, mailbox, website, protocol):
    """Dovecot checks an XOAUTH2 token as it does a password."""
    mailbox.deliver({"daily.csv": csv(1)})
    tokens = iter(["expired-token", PASSWORD])
    auth = {"type": "oauth2", "token_url": website(lambda _: {"access_token": next(tokens)}).url, "client_id": "me"}
    source = mailbox.source(protocol, auth=auth, credentials={"client_secret": "s3cret"})

    assert "Could not log in" in puller.pull(source)["error"]
    puller.pull(source)
    assert loaded(puller, event) == [1]


@pytest.mark.parametrize("is_gmail", [True, False])
def test_pop3_ends_with_quit_once_all_is_stored_and_deletes_nothing(puller, event, server, mailbox, is_gmail):
    def relay(link):
        with socket.create_connection(("127.0.0.1", server.ports["pop3"]["explicit"])) as far:
            greeting = far.recv(1 << 16)
            link.sendall(b"+OK Gpop ready\r\n" if is_gmail else greeting)
            commands = []
            while (ready := select.select([link, far], [], [])[0][0]) and (chunk := ready.recv(1 << 16)):
                if ready is link:
                    commands.append(chunk.split()[0].decode())
                (far if ready is link else link).sendall(chunk)
        sessions.put(commands)

    sessions = queue.SimpleQueue()
    mailbox.deliver({"daily.csv": csv(1)})
    with serving(relay) as port:
        source = mailbox.source("pop3", "explicit", port=port)
        config = puller.call("GET", f"/data_sources/{source}")["source_config"]
        puller.call("PUT", f"/data_sources/{source}", {"source_config": config | {"tls": "none"}})
        puller.call("POST", f"/data_sources/{source}/probe/files", {})
        probe = sessions.get(timeout=PATIENCE_SECONDS)
        puller.pull(source)
        pull = sessions.get(timeout=PATIENCE_SECONDS)

    assert "RETR" in probe and "QUIT" not in probe
    assert pull[-2:] == ["RETR" if is_gmail else "RSET", "QUIT"]
    assert loaded(puller, event) == [1]
    assert mailbox.client.select()[1] == [b"1"]

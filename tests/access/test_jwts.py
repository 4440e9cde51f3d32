import json
import threading
import time
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from urllib.parse import quote

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.utils import base64url_encode

from cubemill.access import Access
from cubemill.access.jwts import _scope_from
from cubemill.access.roles import Unauthenticated
from cubemill.core.errors import Invalid
from cubemill.core.settings import Settings
from tests.access.callers import MARKS, holding
from tests.harness import eventually

KEY, OTHER_KEY = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
ISSUER = {"jwt_issuer": "ours", "jwt_audience": "cubemill"}


def signed(key=KEY, algorithm="ES256", kid="one", **given):
    claims = {"iss": "ours", "aud": "cubemill", "exp": time.time() + 600, "sub": "admin", "role": "ingest"}
    claims |= {"projects": ["a"], **given}
    key = key and jwt.Key.load(key, algorithm)
    return jwt.encode(
        {name: value for name, value in claims.items() if value is not None}, key, algorithm, {"kid": kid}
    )


def status(service, token):
    with service.client(token) as http:
        return http.get("/me").status_code


def test_only_a_valid_jwt_of_the_issuer_is_accepted(start_service, tmp_path):
    pem = tmp_path / "key.pem"
    pem.write_bytes(KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    service = start_service(**ISSUER, jwt_public_key=pem)
    service.send(service.register(MARKS, projects=["a"]), [{"school": "a"}])
    with holding(service, signed()) as holder:
        assert holder.call("GET", "/me") == {"name": "admin", "role": "ingest", "projects": ["a"]}
        assert holder.call("GET", "/ingestion/files")["files"] == []
    assert status(service, signed(projects="*")) == 200
    scope = {"dimension": "school", "where": {"district": "Agra"}}
    by_project = {"a": ["ingest", "reader"], "b": "editor"}
    words = "openid read:files api://cubemill/.default offline_access"
    for claim, parsed in [(scope, scope), (json.dumps(scope), scope), (words, None), (["openid"], None), ("", None)]:
        with holding(service, signed(role=by_project, projects=None, scope=claim)) as holder:
            me = holder.call("GET", "/me")
            assert (me["role"], me["projects"], me.get("scope")) == (by_project, ["a", "b"], parsed)
    for mistake in (
        {"scope": {"district": "Agra"}},
        {"scope": [scope]},
        {"scope": "school.district=Agra"},
        {"scope": '{"dimension": "school"'},
        {"scope": json.dumps(scope)[1:].replace("{", "")},
        {"scope": quote(json.dumps(scope))},
        {"scope": base64url_encode(json.dumps(scope).encode()).decode()},
        {"scope": "dimension: school, where: district: Agra"},
        {"scope": "आगरा"},
        {"scope": scope, "role": "admin", "projects": "*"},
        {"key": OTHER_KEY},
        {"key": "s" * 64, "algorithm": "HS256"},
        {"key": ec.generate_private_key(ec.SECP384R1()), "algorithm": "ES384"},
        {"exp": time.time() - 60},
        {"aud": "another"},
        {"iss": "another"},
        {"role": "owner"},
        {"role": "admin"},
        {"projects": "a"},
        {"sub": "a\0"},
        *({claim: None} for claim in ("exp", "aud", "iss", "sub", "role", "projects")),
    ):
        assert status(service, signed(**mistake)) == 401, mistake
    unsigned = ".".join([base64url_encode(b'{"alg":"none"}').decode(), signed().split(".")[1], ""])
    assert [status(service, unsigned), status(service, "not.a.jwt")] == [401, 401]


@pytest.mark.parametrize(
    ("name", "claims"),
    [
        ("scope", {"scope": None}),
        ("rows", {"rows": None}),
        ("rows", {"rows": "Agra"}),
        ("rows", {"scope": {"dimension": "school", "where": {"district": "Agra"}}}),
    ],
)
def test_an_empty_or_misplaced_scope_is_refused(name, claims):
    with pytest.raises(Unauthenticated, match=f"'{name}'"):
        _scope_from(claims, name)


def test_keys_are_fetched_and_follow_a_rotation(start_service, tmp_path):
    def publish(kid, key):
        public = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True)
        (tmp_path / "keys").write_text(json.dumps({"keys": [public | {"kid": kid}]}))

    publish("one", KEY)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as issuer:
        threading.Thread(target=issuer.serve_forever, daemon=True).start()
        try:
            service = start_service(**ISSUER, jwt_jwks_url=f"http://127.0.0.1:{issuer.server_port}/keys")
            assert [status(service, signed(key)) for key in (KEY, OTHER_KEY)] == [200, 401]
            publish("two", OTHER_KEY)
            eventually(lambda: status(service, signed(OTHER_KEY, kid="two")) == 200)
            assert status(service, signed()) == 401
        finally:
            issuer.shutdown()


@pytest.mark.parametrize(
    "given",
    [ISSUER, {"jwt_public_key": __file__}, ISSUER | {"jwt_public_key": __file__}, ISSUER | {"jwt_jwks_url": "keys"}],
)
def test_unusable_settings_stop_the_start(given):
    with pytest.raises(Invalid, match="CUBEMILL_JWT_"):
        Access("token", Settings(**given))


def test_a_jwt_can_pause_a_sink_but_not_leave_one_sending_after_it_has_run_out(start_service, tmp_path):
    pem, folder = tmp_path / "key.pem", tmp_path / "out"
    pem.write_bytes(KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    folder.mkdir()
    service = start_service(**ISSUER, jwt_public_key=pem, source_allowed_paths=folder)
    query = {"name": service.register(MARKS)}
    sink = {"name": "out", "sink_type": "folder", "sink_config": {"path": str(folder)}, "query": query}
    sink["after_load"] = True
    with holding(service, signed(role="admin", projects=None)) as holder:
        assert "named admin token" in holder.call("POST", "/data_sinks", sink, status=403)["message"]
        holder.call("POST", "/apply", {"files": {"sink": sink}}, status=403)
        path = f"/data_sinks/{service.call('POST', '/data_sinks', sink)['id']}"
        holder.call("PUT", path, {"file_name": "other.csv"}, status=403)
        holder.call("POST", "/apply", {"files": {"sink": sink}})  # it changes nothing
        assert holder.call("PUT", path, {"paused": True})["paused"]
        holder.call("PUT", path, {"paused": False}, status=403)

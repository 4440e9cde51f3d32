"""The console's files, as the service serves them."""

import pytest


@pytest.mark.parametrize(
    "path", ["/", "/api/", "/console/main.js", "/api/console/layout.css", "/api/console/lib/api.js"]
)
def test_its_files_are_public_and_forbid_everything_from_elsewhere(service, path):
    with service.client(None) as stranger:
        reply = stranger.get(path)
    assert reply.status_code == 200
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    assert "unsafe" not in reply.headers["content-security-policy"]


@pytest.mark.parametrize(
    "name",
    [
        "nothing.js",
        "..%2Fapp.py",
        "%2E%2E",
        "..%5Capp.py",
        "%00",
        "lib",
        "lib/nothing.js",
        "lib/..%2Fmain.js",
        "%2E%2E/__init__.py",
    ],
)
def test_no_other_file_is_served(service, name):
    assert service.http.get(f"/console/{name}").status_code == 404

"""What an operator is told of a bucket's options."""

import pytest

from cubemill.core.errors import Unavailable
from cubemill.store.files.bucket_client import Bucket
from tests import emulators


def test_an_endpoint_without_tls_is_told_to_allow_http():
    with emulators.s3() as s3, pytest.raises(Unavailable, match='add "allow_http": true'):
        Bucket("CUBEMILL_FILES_URL", f"s3://{s3.bucket()}", vars(s3)).probe_for_operator()

"""The folders in a bucket, and calls that a paused process makes long after their time."""

import pytest

from cubemill.core.errors import Invalid, Unavailable, is_transient
from cubemill.core.settings import Settings
from cubemill.store.context import folders_of
from cubemill.store.files.bucket import BucketFolders
from cubemill.store.files.bucket_client import Bucket
from cubemill.store.files.local import Folder
from tests import emulators
from tests.buckets import EmulatedBucket


def folders_in(bucket, root):
    return BucketFolders(root, Bucket("CUBEMILL_FILES_URL", bucket.url, bucket.options))


@pytest.fixture
def folders(bucket, tmp_path):
    return folders_in(bucket, tmp_path)


def read(folders, name="f"):
    with folders.open(name) as content:
        return content.read()


def grow(folders, *pieces):
    for index, piece in enumerate(pieces):
        folders.append(Folder.INPUT, "f", len(b"".join(pieces[:index])), piece)


def interrupt(monkeypatch, folders, method, meanwhile):
    """The next call of the bucket's method is paused while `meanwhile` runs."""
    real = getattr(folders.bucket, method)

    def paused(*arguments):
        monkeypatch.setattr(folders.bucket, method, real)
        meanwhile()
        return real(*arguments)

    monkeypatch.setattr(folders.bucket, method, paused)


def live_a_life(folders, bucket):
    folders.check_writable()
    grow(folders, b"n\n", b"1\n", b"torn")
    with pytest.raises(FileNotFoundError, match="committed length"):
        folders.append(Folder.INPUT, "f", 2, b"6\n")
    with folders.open("f") as content:
        assert (content.seek(2), content.read(2), content.seek(0, 2)) == (2, b"1\n", 8)
    assert folders.names_in(Folder.RECEIVED, Folder.INPUT) == ["f"]
    for home in (Folder.PROCESSING, Folder.ARCHIVED):
        folders.move("f", home, 4)
        assert (bucket.sizes(), read(folders)) == ({f"{home}/f": 4}, b"n\n1\n")
    folders.discard("other")
    folders.remove("f")
    with pytest.raises(FileNotFoundError, match="no longer in the data folders"):
        read(folders)


def test_pieces_are_written_once_and_joined_without_the_torn_tail(folders, bucket):
    live_a_life(folders, bucket)


def test_the_same_holds_on_azure(tmp_path):
    with emulators.azurite() as azure:
        live_a_life(folders_in(bucket := EmulatedBucket.on(azure), tmp_path), bucket)


def test_a_file_too_large_for_the_store_to_copy_still_moves(folders, bucket, monkeypatch):
    monkeypatch.setattr("cubemill.store.files.bucket._MAX_COPY_BYTES", 3)
    monkeypatch.delattr(Bucket, "copy")
    live_a_life(folders, bucket)


def test_a_late_piece_counts_for_nothing(folders, bucket):
    grow(folders, b"n\n", b"1\n")
    folders.move("f", Folder.ARCHIVED, 4)
    grow(folders, b"6\n", b"6\n")
    assert read(folders) == b"n\n1\n"
    folders.move("f", Folder.DELETED, 4)
    assert (bucket.sizes(), read(folders)) == ({"deleted-files/f": 4}, b"n\n1\n")


@pytest.mark.parametrize("method", ["download", "size", "put", "delete"])
def test_a_join_that_is_overtaken_does_no_harm(folders, bucket, tmp_path, monkeypatch, method):
    def meanwhile():
        other.move("f", Folder.ARCHIVED, 2)
        grow(other, b"6\n")

    grow(other := folders_in(bucket, tmp_path), b"n\n")
    interrupt(monkeypatch, folders, method, meanwhile)
    folders.move("f", Folder.PROCESSING, 2)
    assert read(other) == bucket.store.get("archived-files/f").bytes() == b"n\n"


def test_a_late_move_cannot_delete_the_last_copy(folders, bucket, tmp_path, monkeypatch):
    def hold_and_hand_back():
        other.move("f", Folder.PROCESSING, 2)
        other.move("f", Folder.INPUT, 2)

    bucket.store.put("input-files/f", b"n\n")
    other = folders_in(bucket, tmp_path)
    interrupt(monkeypatch, folders, "delete", hold_and_hand_back)
    folders.move("f", Folder.PROCESSING, 2)
    assert read(other) == b"n\n"


def test_pieces_may_outgrow_a_whole_that_a_backup_caught_beside_them(folders, bucket):
    bucket.store.put("archived-files/f", b"n\n")
    grow(folders, b"n\n", b"1\n")
    for home in (Folder.PROCESSING, Folder.ARCHIVED):
        folders.move("f", home, 4)
        assert read(folders) == b"n\n1\n"


def test_pieces_with_a_gap_are_kept_as_they_are(folders, bucket):
    grow(folders, b"n\n", b"1\n", b"2\n")
    bucket.store.delete(sorted(bucket.sizes())[1])
    folders.move("f", Folder.ERROR, 6)
    assert (len(bucket.sizes()), read(folders)) == (2, b"n\n")


def test_a_bucket_that_has_gone_is_a_transient_error_not_a_missing_file(bucket, tmp_path):
    folders = BucketFolders(tmp_path, Bucket("CUBEMILL_FILES_URL", "s3://no-such-bucket", bucket.options))
    for call in (folders.check_writable, lambda: read(folders), lambda: folders.move("f", Folder.ARCHIVED, 2)):
        with pytest.raises(Unavailable, match="CUBEMILL_FILES_URL") as raised:
            call()
        assert is_transient(raised.value)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"files_url": "/srv/files"}, "must begin with s3://"),
        ({"files_url": "s3://files", "bucket_options": {"colour": "red"}}, "colour"),
        ({"files_url": "s3://files", "archive_url": "s3://archive"}, "unset CUBEMILL_ARCHIVE_URL"),
    ],
)
def test_wrong_settings_are_named(tmp_path, settings, message):
    with pytest.raises(Invalid, match=message):
        folders_of(Settings(data_dir=tmp_path, **settings))


@pytest.mark.parametrize("left", [b"", None], ids=["pending on Azure", "failed within a 200 on S3"])
def test_a_move_deletes_the_original_only_once_the_copy_is_whole(folders, bucket, monkeypatch, left):
    def copy(key, to):
        if left is not None:
            bucket.store.put(to, left)

    bucket.store.put("input-files/f", b"n\n")
    monkeypatch.setattr(folders.bucket, "copy", copy)
    with pytest.raises(Unavailable, match="not finished copying"):
        folders.move("f", Folder.ARCHIVED)
    assert read(folders) == b"n\n"

    bucket.store.put("archived-files/f", b"n\n")
    folders.move("f", Folder.ARCHIVED)
    assert bucket.sizes() == {"archived-files/f": 2}

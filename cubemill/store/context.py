"""The settings, the database and the data folders as one value, for the code that needs them all."""

from dataclasses import dataclass
from functools import cached_property

from cubemill.core.errors import Invalid
from cubemill.core.limits import Limits
from cubemill.core.settings import Settings
from cubemill.store.db.notifications import Topic, Wakeup
from cubemill.store.db.pool import Database
from cubemill.store.files.bucket import BucketFolders, OffloadFolders
from cubemill.store.files.drafts import Drafts
from cubemill.store.files.local import Folders


@dataclass(frozen=True)
class Store:
    settings: Settings
    database: Database
    folders: Folders

    @property
    def wakeup(self) -> Wakeup:
        """Tells of files and runs that any process has added or moved on."""
        return self.database.wakeups[Topic.LOADS]

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.settings)

    @cached_property
    def drafts(self) -> Drafts:
        return Drafts(self.wakeup.notify)


def folders_of(settings: Settings) -> Folders:
    """The data folders, on disk or in a bucket as the settings say. This blocks."""
    if not (settings.files_url or settings.archive_url):
        return Folders(settings.data_dir)
    if settings.files_url and settings.archive_url:
        raise Invalid("With CUBEMILL_FILES_URL every file is in a bucket already; unset CUBEMILL_ARCHIVE_URL")
    try:
        from cubemill.store.files.bucket_client import Bucket
    except ImportError:
        raise Invalid("Keeping files in a bucket needs an extra: pip install 'cubemill[cloud]'") from None
    root, options = settings.data_dir, settings.bucket_options
    if settings.files_url:
        return BucketFolders(root, Bucket("CUBEMILL_FILES_URL", settings.files_url, options))
    return OffloadFolders(root, Bucket("CUBEMILL_ARCHIVE_URL", settings.archive_url or "", options))

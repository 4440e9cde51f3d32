"""An empty bucket on an emulator, as a service is told of it and as a test looks into it."""

import json
from dataclasses import dataclass

from obstore.store import ObjectStore

from cubemill.store.files.local import MARKER


@dataclass(frozen=True)
class EmulatedBucket:
    url: str
    options: dict
    store: ObjectStore

    @classmethod
    def on(cls, emulator):
        scheme, name = ("s3", emulator.bucket()) if hasattr(emulator, "bucket") else ("az", emulator.container())
        return cls(f"{scheme}://{name}", {**vars(emulator), "allow_http": True}, emulator.store(name))

    def settings(self, role="files"):
        return {f"{role}_url": self.url, "bucket_options": json.dumps(self.options)}

    def sizes(self):
        """By key, without the marker that ties the bucket to its database."""
        return {each["path"]: each["size"] for each in self.store.list().collect() if MARKER not in each["path"]}

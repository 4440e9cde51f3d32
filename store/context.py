"""The store as one value, to hand to whatever works on it."""

from dataclasses import dataclass

from store.database import Database
from store.folders import Folders
from store.settings import Settings
from store.work import Bell


@dataclass(frozen=True)
class Store:
    settings: Settings
    database: Database
    folders: Folders
    bell: Bell

"""How a connector names its settings and secrets for people. The console draws its forms from these."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field

from msgspec import Struct


@dataclass(frozen=True, eq=False)  # `Annotated` needs a hash, which `choices` has not
class Label:
    """Goes with a config field's type, as in `path: Annotated[str, Label("Folder", example="/srv/exports")]`."""

    text: str
    hint: str | None = None
    _: KW_ONLY
    example: str | None = None
    choices: Mapping[str, str] = field(default_factory=dict)  # a text for each value of a `Literal`, or tag of a union
    advanced: bool = False  # few sources need it
    multiline: bool = False


class Secret(Struct, frozen=True):
    """A secret that a connector looks for. A config lists them in `SECRETS`."""

    name: str
    label: str
    multiline: bool = False


PASSWORD = Secret("password", "Password")

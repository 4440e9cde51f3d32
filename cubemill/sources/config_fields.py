"""Describes the settings of a connector's config, for a form that asks for them and for errors in plain words."""

from collections.abc import Iterator
from typing import Any, Literal, cast, get_args, get_origin

import msgspec
from msgspec import Struct, inspect

from cubemill.sources.connectors.base import BaseConfig
from cubemill.sources.labels import Label, Secret
from cubemill.spec.names import format_list

Kind = Literal["text", "integer", "number", "boolean", "date", "choice", "list", "pairs", "scalar", "json", "variant"]

_KINDS: dict[type[inspect.Type], Kind] = {
    inspect.StrType: "text",
    inspect.IntType: "integer",
    inspect.FloatType: "number",
    inspect.BoolType: "boolean",
    inspect.DateType: "date",
    inspect.LiteralType: "choice",
    inspect.VarTupleType: "list",
    inspect.DictType: "pairs",
    inspect.StructType: "variant",
}
_WORDS: dict[Kind, str] = {
    "text": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "date": "a date, written as 2025-03-31",
    "list": "a list",
    "pairs": "a set of names, each with its text",
}


class Choice(Struct, frozen=True, omit_defaults=True):
    """A value that a setting can have. A variant, such as a way of signing in, brings settings and secrets with it."""

    value: str
    label: str
    settings: tuple["Setting", ...] = ()
    secrets: tuple[Secret, ...] = ()


class Setting(Struct, frozen=True, omit_defaults=True):
    name: str
    label: str
    kind: Kind
    required: bool = False
    default: str | int | float | bool | None = None  # of a variant, its `type`
    hint: str | None = None
    example: str | None = None
    advanced: bool = False
    multiline: bool = False
    choices: tuple[Choice, ...] = ()


def settings_of(config: type[Struct]) -> tuple[Setting, ...]:
    return tuple(_setting(field) for field in msgspec.structs.fields(config))


def errors_in(value: object, field: msgspec.structs.FieldInfo, within: str = "") -> Iterator[str]:
    """What is wrong with one setting's value, in plain words. `within` is the path of the variant that has it."""
    path = within + field.encode_name
    try:
        msgspec.convert(value, field.type, strict=False)  # not strictly, since a number may be quoted or be a secret
    except msgspec.ValidationError as error:
        variant = _chosen_variant(value, field)
        if error.__cause__:  # msgspec wraps what `__post_init__` raises
            yield f"{path}: {error.__cause__}"
        elif variant and isinstance(value, dict):
            yield from _errors_in_variant(value, variant, path)
        else:
            yield f"{path} must be {_expectation(field)}"


def _errors_in_variant(given: dict[str, Any], variant: type[Struct], path: str) -> Iterator[str]:
    fields = {field.encode_name: field for field in msgspec.structs.fields(variant)}
    for name, field in fields.items():
        if name in given:
            yield from errors_in(given[name], field, f"{path}.")
        elif field.required:
            yield f"{path}.{name} must be given"
    for name in given.keys() - fields.keys() - {"type"}:
        yield f"{path} has no field '{name}'; there are {format_list(fields)}"


def _chosen_variant(value: object, field: msgspec.structs.FieldInfo) -> type[Struct] | None:
    variants = [each for each in _types_of(field) if isinstance(each, inspect.StructType)]
    if not isinstance(value, dict) or not variants:
        return None
    implied = variants[0].tag if len(variants) == 1 else None
    return next((each.cls for each in variants if each.tag == value.get("type", implied)), None)


def _expectation(field: msgspec.structs.FieldInfo) -> str:
    """What a setting takes, such as "a whole number from 1 to 65535"."""
    setting = _setting(field)
    values = format_list(choice.value for choice in setting.choices)
    if setting.kind == "choice":
        return f"one of {values}"
    if setting.kind == "variant":
        return f"an object whose type is one of {values}"
    words = " or ".join(_WORDS[_KINDS[type(each)]] + _limits(each) for each in _types_of(field))
    return f"{words}, such as {setting.example}" if setting.example else words


def _limits(member: inspect.Type) -> str:
    if isinstance(member, inspect.IntType | inspect.FloatType) and member.ge is not None:
        return f" from {member.ge:g}" + ("" if member.le is None else f" to {member.le:g}")
    if isinstance(member, inspect.StrType) and (member.pattern or member.min_length):
        return " of the right form"
    return ""


def _setting(field: msgspec.structs.FieldInfo) -> Setting:
    label = _label_of(field)
    types = _types_of(field)
    return Setting(
        field.encode_name,
        label.text,
        _kind_of(types),
        field.required,
        _default_of(field),
        label.hint,
        label.example,
        label.advanced,
        label.multiline,
        tuple(_choices_of(types, label)),
    )


def _label_of(field: msgspec.structs.FieldInfo) -> Label:
    """The field's label. One that has none goes by its name."""
    annotations = get_args(field.type) if get_origin(field.type) else ()
    labels = [each for each in annotations if isinstance(each, Label)]
    return labels[-1] if labels else Label(field.encode_name.replace("_", " ").capitalize())


def _types_of(field: msgspec.structs.FieldInfo) -> list[inspect.Type]:
    """The types that a field can have, apart from None."""
    described = inspect.type_info(field.type)
    members = described.types if isinstance(described, inspect.UnionType) else (described,)
    return [each for each in members if not isinstance(each, inspect.NoneType)]


def _kind_of(types: list[inspect.Type]) -> Kind:
    kinds = {_KINDS.get(type(each), "json") for each in types}
    return kinds.pop() if len(kinds) == 1 else "scalar"


def _default_of(field: msgspec.structs.FieldInfo) -> str | int | float | bool | None:
    if isinstance(field.default, Struct):
        return str(field.default.__struct_config__.tag)
    return field.default if isinstance(field.default, str | int | float) else None


def _choices_of(types: list[inspect.Type], label: Label) -> Iterator[Choice]:
    for member in types:
        if isinstance(member, inspect.LiteralType):
            order = [*label.choices, *member.values]
            for value in sorted(map(str, member.values), key=order.index):
                yield Choice(value, label.choices.get(value, value))
        elif isinstance(member, inspect.StructType):
            tag = str(member.tag)
            variant = cast(type[BaseConfig], member.cls)
            yield Choice(tag, label.choices.get(tag, tag), settings_of(variant), variant.SECRETS)

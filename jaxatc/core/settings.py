"""Frozen, validated groups of settings, and reading them as users give them."""

import copy
import dataclasses
import functools
import inspect
import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, Any, ParamSpec, TypeVar, cast, dataclass_transform

import numpy as np
import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from jaxatc.core.errors import InputError, unknown
from jaxatc.core.precision import in_float32

Group = TypeVar("Group")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("input should be a number")
    return value


def _split_names(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


Names = BeforeValidator(_split_names)  # lets a tuple of names be given as one text
Integer = Annotated[int, BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Fraction = Annotated[Real, Field(ge=0, le=1)]
AS_TYPED = "keeps its letter case"
AsTyped = Annotated[str, AS_TYPED]  # such as a path

Settings = Mapping[str, Any]  # such as {"ppo.num_envs": 2048}


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings(cls: type[Group]) -> type[Group]:
    """Make a frozen dataclass that checks types and ranges when it is built."""
    config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, arbitrary_types_allowed=True)
    checked = pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config=config)
    return cast(type[Group], checked)


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Refuse arguments of a public function that do not have their annotated types."""
    signature, config = (
        inspect.signature(function),
        pydantic.ConfigDict(arbitrary_types_allowed=True),
    )

    @functools.wraps(function)
    def check_and_call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            if name == "self":
                continue
            parameter = signature.parameters[name]
            wanted = pydantic.TypeAdapter(parameter.annotation, config=config)
            for item in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
                try:
                    wanted.validate_python(
                        item.item() if isinstance(item, np.generic) else item, strict=True
                    )
                except pydantic.ValidationError as error:
                    kinds = (e["msg"].removeprefix("Input should be ") for e in error.errors())
                    shown = " ".join(repr(item).split())
                    raise InputError(
                        f"{function.__name__}: {name} = {shown:.60}: it should be "
                        f"{' or '.join(dict.fromkeys(kinds))}."
                    ) from None
        return in_float32(function)(*args, **kwargs)

    return check_and_call


def _lower_first(text: str) -> str:
    return text[0].lower() + text[1:]


def build(group: type[Group], values: Mapping[str, Any], prefix: str = "") -> Group:
    """Fill a group from users' values. `prefix` is how they spell the group, such as "ppo."."""
    types = {field.name: field.type for field in dataclasses.fields(group)}  # type: ignore[arg-type]
    for name in values:
        if name not in types:
            raise unknown("setting", prefix + name, (prefix + known for known in types))
    texts = {k: v for k, v in values.items() if isinstance(v, str)}
    names = {
        k: v.lower()
        for k, v in texts.items()
        if AS_TYPED not in getattr(types[k], "__metadata__", ())
    }
    try:
        return group(**{**values, **names})
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            raise InputError(f"{reason}.") from None
        reason = _lower_first(reason)
        if first["type"] == "missing":
            raise InputError(f"{prefix}{first['loc'][0]} has no default. Set it.") from None
        if first["type"].endswith("_parsing") and "," in str(first["input"]):
            reason += ". Write a number as 1500.5, and values to sweep as [3,10]"
        raise InputError(f"{prefix}{first['loc'][0]} = {first['input']!r:.60}: {reason}.") from None


def amend(group: Group, values: Mapping[str, Any], prefix: str = "") -> Group:
    """As `build`, with the values of `group` for defaults."""
    return build(type(group), {**vars(group), **values}, prefix) if values else group


def dotted(groups: Mapping[str, Any]) -> dict[str, Any]:
    """The values of filled groups as they are stored, under names such as "ppo.clip"."""
    values = {f"{name}.{k}": v for name, group in groups.items() for k, v in vars(group).items()}
    return json.loads(json.dumps(values))


def group_values(values: Settings, group: str) -> dict[str, Any]:
    """Those of one group, without its prefix."""
    return {k.partition(".")[2]: v for k, v in values.items() if k.startswith(f"{group}.")}


def group_of(function: Callable[..., Any], given: Mapping[str, Any], skip: Collection[str]) -> type:
    """A group with the parameters of a user's class or function that hold plain values.

    `given` values take the place of its defaults.
    """
    fields: list[Any] = []
    for name, parameter in inspect.signature(function).parameters.items():
        default, kind = as_tuples(given.get(name, parameter.default)), parameter.annotation
        required = default is parameter.empty
        if name in skip or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if required or _is_plain(default):
            if isinstance(kind, str) or kind is parameter.empty:
                kind = Any if required or default is None else type(default)
            field = dataclasses.field() if required else dataclasses.field(default=default)
            fields.append((name, Annotated[kind, AS_TYPED, AfterValidator(as_tuples)], field))
    return settings(dataclasses.make_dataclass("Settings", fields, kw_only=True, frozen=True))


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return not hasattr(value, "_fields") and all(map(_is_plain, value))
    finite = type(value) is float and math.isfinite(value)
    return finite or value is None or type(value) in (bool, int, str)


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if type(value) in (list, tuple) else value


def fields_of(groups: Mapping[str, Any]) -> dict[str, dataclasses.Field]:
    return {f"{name}.{f.name}": f for name, g in groups.items() for f in dataclasses.fields(g)}


def split_by_group(values: Settings, groups: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    known = fields_of(groups)
    split: dict[str, dict[str, Any]] = {name: {} for name in groups}
    for key, value in values.items():
        if key not in known:
            raise unknown("setting", key, known)
        group, _, name = key.partition(".")
        split[group][name] = value
    return split


def parse_assignments(assignments: Sequence[str], flag: str = "--set") -> dict[str, Any]:
    """Settings from KEY=VALUE words. A value is a number, text, or a list of them in brackets."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not key or not text:
            raise InputError(f"{flag} {assignment!r} should read KEY=VALUE, with no spaces.")
        if text.startswith("[") and text.endswith("]"):
            values[key] = [_scalar(item) for item in text[1:-1].split(",") if item.strip()]
        else:
            values[key] = _scalar(text)
    return values


def _scalar(text: str) -> Any:
    text = text.strip().strip("\"'")
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return text


def with_traced(group: Any, values: Mapping[str, Any]) -> Any:
    """A copy in which arrays stand for values that were checked already."""
    copied = copy.copy(group)
    vars(copied).update(values)
    return copied

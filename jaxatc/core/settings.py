"""Frozen, validated groups of settings, and reading them as users give them."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ParamSpec, TypeVar, cast, dataclass_transform

import numpy as np
import pydantic
from pydantic import BeforeValidator, Field

from jaxatc.core.errors import InputError, unknown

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
AsTyped = Annotated[str, "keeps its letter case"]  # such as a path

Settings = Mapping[str, Any]  # such as {"ppo.num_envs": 2048}


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings(cls: type[Group]) -> type[Group]:
    """Make a frozen dataclass that checks types and ranges when it is built."""
    config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)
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
            parameter = signature.parameters[name]
            wanted = pydantic.TypeAdapter(parameter.annotation, config=config)
            for item in value if parameter.kind is parameter.VAR_POSITIONAL else [value]:
                try:
                    wanted.validate_python(
                        item.item() if isinstance(item, np.generic) else item, strict=True
                    )
                except pydantic.ValidationError as error:
                    reason = _lower_first(error.errors()[0]["msg"])
                    raise InputError(
                        f"{function.__name__}: {name} = {item!r:.60}: {reason}."
                    ) from None
        return function(*args, **kwargs)

    return check_and_call


def _lower_first(text: str) -> str:
    return text[0].lower() + text[1:]


def build(group: type[Group], values: Mapping[str, Any], prefix: str = "") -> Group:
    """Fill a group from users' values. `prefix` is how they spell the group, such as "ppo."."""
    types = {field.name: field.type for field in dataclasses.fields(group)}  # type: ignore[arg-type]
    for name in values:
        if name not in types:
            raise unknown("setting", prefix + name, (prefix + known for known in types))
    names = {k: v.lower() for k, v in values.items() if isinstance(v, str) and types[k] != AsTyped}
    try:
        return group(**{**values, **names})
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            raise InputError(f"{reason}.") from None
        reason = _lower_first(reason)
        if first["type"].endswith("_parsing") and "," in str(first["input"]):
            reason += ". Write a number as 1500.5, and values to sweep as [3,10]"
        raise InputError(f"{prefix}{first['loc'][0]} = {first['input']!r:.60}: {reason}.") from None


def split_by_group(values: Settings, groups: Mapping[str, type]) -> dict[str, dict[str, Any]]:
    known = [
        f"{name}.{f.name}" for name, group in groups.items() for f in dataclasses.fields(group)
    ]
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

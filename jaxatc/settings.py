"""Frozen, validated groups of settings."""

import dataclasses
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar, cast, dataclass_transform

import pydantic
from pydantic import BeforeValidator, Field

from jaxatc.errors import InputError, unknown

Group = TypeVar("Group")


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


@dataclass_transform(frozen_default=True, kw_only_default=True)
def settings(cls: type[Group]) -> type[Group]:
    """Make a frozen dataclass that checks types and ranges when it is built."""
    config = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)
    checked = pydantic.dataclasses.dataclass(cls, frozen=True, kw_only=True, config=config)
    return cast(type[Group], checked)


def build(group: type[Group], values: Mapping[str, Any], prefix: str = "") -> Group:
    """Fill a group from users' values. `prefix` is how they spell the group, such as "ppo."."""
    names = [field.name for field in dataclasses.fields(group)]  # type: ignore[arg-type]
    for name in values:
        if name not in names:
            raise unknown("setting", prefix + name, (prefix + known for known in names))
    try:
        return group(**values)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            raise InputError(f"{reason}.") from None
        reason = reason[0].lower() + reason[1:]
        raise InputError(f"{prefix}{first['loc'][0]} = {first['input']!r}: {reason}.") from None

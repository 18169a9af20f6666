"""The one error that users are meant to see, and help with wording it."""

import difflib
import inspect
import re
from collections.abc import Iterable

UNTRACEABLE = "cannot be compiled. Write it with jax.numpy, and with jnp.where in place of `if`."


class InputError(ValueError):
    """A name, setting or file is wrong. This `ValueError` says where, and what to do.

    Example:
        >>> import jaxatc
        >>> try:
        ...     jaxatc.make("alocation")
        ... except jaxatc.InputError as error:
        ...     print(error)
        Unknown environment 'alocation'. Did you mean 'allocation'?
    """


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, with the nearest one or the whole list."""
    choices, name = list(known), str(name)[:100]
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    group, dot, _ = name.lower().partition(".")
    if dot and (siblings := [choice for choice in choices if choice.startswith(group + dot)]):
        # A shared group alone would make ppo.lr look like ppo.clip.
        by_last_part = {choice.partition(".")[2]: choice for choice in choices + siblings}
        close = difflib.get_close_matches(name.lower().partition(".")[2], by_last_part, n=1)
        choices, nearest = siblings, [by_last_part[part] for part in close]
    advice = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."
    return InputError(f"Unknown {kind} {name!r}. {advice}")


def check_name(name: object, purpose: str) -> None:
    """Names become folders and command-line words."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise InputError(f"Cannot {purpose} {name!r:.60}. Use lower-case letters, digits, - and _.")


def require_arguments(what: str, function: object, *names: str) -> None:
    """Refuse a user's function that cannot be called with these."""
    try:
        inspect.signature(function).bind(*names)  # type: ignore[arg-type]
    except TypeError:
        raise InputError(f"{what} should be a function of ({', '.join(names)}).") from None
    except ValueError:
        pass  # one written in C has no signature

"""Users' own architectures."""

import re

from jaxatc.atc.network import architectures
from jaxatc.core import programs
from jaxatc.core.errors import InputError
from jaxatc.networks.pooling import POOLINGS, Pooling

BUILT_IN = tuple(architectures())


def register(name: str, pooling: type[Pooling]) -> None:
    """Make a subclass of `Pooling` an architecture of this process, in both problems."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
        raise InputError(f"Cannot register {name!r:.60}. Use lower-case letters, digits, - and _.")
    if name in BUILT_IN:
        raise InputError(f"{name} is built in. Choose another name.")
    if not isinstance(pooling, type) or not issubclass(pooling, Pooling):
        raise InputError(f"To register {name}, give a subclass of jaxatc.networks.Pooling.")
    if name in POOLINGS:  # a notebook's cell, run again
        programs.forget_all()
    POOLINGS[name] = pooling

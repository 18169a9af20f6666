"""Compiled programs, each built once and shared by the runs that need it."""

import dataclasses
import functools
import threading
import time
import types
from collections.abc import Callable, Hashable
from typing import Any

import jax

from jaxatc.core.caching import keep_compiled_programs
from jaxatc.core.compiling import jit
from jaxatc.core.fingerprint import fingerprint
from jaxatc.core.types import Env


class Program:
    """A function that compiles on its first use, once however many threads ask at that moment."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        # One network's parameters differ in structure with the inputs that it was trained on.
        self._by_structure: dict[Hashable, Any] = {}
        self.compile_s = 0.0

    def compile(self, function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
        structure = jax.tree.structure(arguments)
        with self._lock:
            if structure not in self._by_structure:
                keep_compiled_programs()
                started = time.perf_counter()
                self._by_structure[structure] = jit(function).lower(*arguments).compile()
                self.compile_s = time.perf_counter() - started
        return self._by_structure[structure]

    @functools.cached_property  # the analysis takes longer than many a call
    def memory_bytes(self) -> int:
        """What one call takes on each device, by the compiler's account."""
        use = next(iter(self._by_structure.values())).memory_analysis()
        return use.argument_size_in_bytes + use.output_size_in_bytes + use.temp_size_in_bytes


_LOOKUP_LOCK = threading.Lock()


def program(*identity: Any) -> Program:
    """The program that `identity` stands for, on this thread's device."""
    with _LOOKUP_LOCK:
        return _program(jax.default_device.value, identity_key(identity))


def identity_key(part: Any) -> Hashable:
    """Users' environments and networks need not be hashable, or tell apart all that matters."""
    if isinstance(part, tuple):
        return tuple(map(identity_key, part))
    if isinstance(part, Env):
        return same_object(part)
    if dataclasses.is_dataclass(part) and not isinstance(part, type):
        return type(part), identity_key(
            tuple(getattr(part, f.name) for f in dataclasses.fields(part))
        )
    return part if isinstance(part, Hashable) else fingerprint(part)


def same_object(part: Any) -> Hashable:
    return types.MethodType(id, part)  # compares by identity, and keeps it alive


def forget_all() -> None:
    _program.cache_clear()


@functools.lru_cache(maxsize=64)  # each holds tens of megabytes of machine code
def _program(device: Any, identity: Hashable) -> Program:
    return Program()

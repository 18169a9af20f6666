"""A digest of users' code and data, so that a stored result is never credited to other code."""

import ast
import dataclasses
import functools
import hashlib
import inspect
import linecache
import logging
import site
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import jax
import numpy as np

PACKAGE = str(Path(__file__).parents[1])
LIBRARIES = (PACKAGE, sysconfig.get_path("stdlib"), *site.getsitepackages(), "<frozen")
# The bookkeeping of `abc` and flax.
UNREAD_MEMBERS = ("_abc_impl", "_parent_ref", "_state", "_id", "scope", "parent")


def fingerprint(*things: Any) -> str:
    """Covers the values, functions and classes that `things` refer to, however far down.

    Comments, docstrings, layout and the file's name do not count. Of installed libraries' code
    only the names count, except that the package which defines a thing is read.
    """
    parts = (part for thing in things for part in _Reader(thing).parts(thing))
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()


class _Reader:
    def __init__(self, root: Any) -> None:
        home = root if isinstance(root, type | types.FunctionType) else type(root)
        package = home.__module__.partition(".")[0]
        self.package = None if package in ("jaxatc", "flax", "builtins", "functools") else package
        self.open: set[int] = set()  # against cycles
        self.seen: dict[Any, int] = {}

    def parts(self, thing: Any) -> Iterator[str]:
        if id(thing) not in self.open:
            self.open.add(id(thing))
            for content in self._contents(thing):
                yield from [content] if isinstance(content, str) else self.parts(content)
            self.open.remove(id(thing))

    def _contents(self, thing: Any) -> list[Any]:
        if thing is None or isinstance(thing, str | bytes | int | float | range | PurePath):
            return [repr(thing)]
        if isinstance(thing, np.ndarray | np.generic | jax.Array):
            is_key = jax.dtypes.issubdtype(thing.dtype, jax.dtypes.prng_key)
            array = np.asarray(jax.random.key_data(thing) if is_key else thing)  # type: ignore[arg-type]
            if array.dtype == object:
                return [array.tolist()]
            return [f"{array.dtype}{array.shape}", hashlib.sha256(array.tobytes()).hexdigest()]
        if isinstance(thing, Mapping):
            return ["{", *thing.items(), "}"]
        if isinstance(thing, set | frozenset):
            return sorted("".join(self.parts(item)) for item in thing)
        if isinstance(thing, list | tuple):
            return ["[", *thing, "]"]
        if isinstance(thing, functools.partial):
            return [thing.func, thing.args, thing.keywords]
        if isinstance(thing, types.MethodType):
            return [thing.__func__, thing.__self__]
        if isinstance(thing, property | functools.cached_property):
            return [getattr(thing, "fget", None), getattr(thing, "func", None)]
        if isinstance(thing, classmethod | staticmethod):
            return [thing.__func__]
        if isinstance(thing, types.ModuleType | logging.Logger):
            return [getattr(thing, "__name__", "logger")]
        wraps = callable(thing) and not isinstance(thing, type) and hasattr(thing, "__wrapped__")
        if wraps and not self._is_own(thing if inspect.isfunction(thing) else type(thing)):
            return [thing.__wrapped__]
        if isinstance(thing, type | types.FunctionType):
            if thing in self.seen:
                return [f"as number {self.seen[thing]}"]
            self.seen[thing] = len(self.seen)
            return self._of_class(thing) if isinstance(thing, type) else self._of_function(thing)
        return self._of_object(thing)

    def _of_object(self, thing: Any) -> list[Any]:
        if not dataclasses.is_dataclass(thing) and not self._is_own(type(thing)):
            if hasattr(thing, "__name__"):  # such as a ufunc
                return [thing.__name__]
            if hasattr(thing, "__array__"):  # such as a DataFrame
                return [np.asarray(thing), *getattr(thing, "columns", ())]
        slots = (name for cls in type(thing).__mro__ for name in vars(cls).get("__slots__", ()))
        members = {name: getattr(thing, name, None) for name in slots if not name.startswith("__")}
        members |= getattr(thing, "__dict__", {})
        if not members and not dataclasses.is_dataclass(thing) and " at 0x" not in repr(thing):
            return [type(thing), repr(thing)]  # such as a date or a complex number
        return [type(thing), {k: v for k, v in members.items() if k not in UNREAD_MEMBERS}]

    def _is_own(self, thing: Any) -> bool:
        """Whether a class, function or module is the user's."""
        if inspect.isfunction(thing):  # `functools.wraps` gives it another function's module
            module = sys.modules.get(thing.__globals__.get("__name__", ""))
        else:
            module = thing if inspect.ismodule(thing) else inspect.getmodule(thing)
        name, file = getattr(module, "__name__", "__main__"), getattr(module, "__file__", None)
        if name == "__main__" or name.partition(".")[0] == self.package:
            return True
        return file is not None and not file.startswith(LIBRARIES)

    def _of_class(self, cls: type) -> list[Any]:
        if not self._is_own(cls):
            return [cls.__name__]
        written = ["__call__", "__post_init__", *["__init__"] * (not dataclasses.is_dataclass(cls))]
        members = {
            name: member
            for name, member in sorted(vars(cls).items())
            if name not in UNREAD_MEMBERS
            and (not name.startswith("__") or name in written)
            and not name.startswith("_compact")
        }
        return [*cls.__bases__, members]

    def _of_function(self, function: types.FunctionType) -> list[Any]:
        code = function.__code__
        closed = [cell.cell_contents for cell in function.__closure__ or ()]
        if not self._is_own(function):
            return [function.__name__, *closed]
        names = sorted(_names_in(code))
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        modules = [m for m in used.values() if inspect.ismodule(m) and self._is_own(m)]
        for module in modules:  # the list grows by their submodules
            found = {f"{module.__name__}.{n}": vars(module)[n] for n in names if n in vars(module)}
            inner = (m for m in found.values() if inspect.ismodule(m) and self._is_own(m))
            modules += [m for m in inner if m not in modules]
            used |= found
        return [*_text_of(code), function.__defaults__, function.__kwdefaults__, *closed, used]


def _names_in(code: types.CodeType) -> set[str]:
    inner = (_names_in(constant) for constant in code.co_consts if inspect.iscode(constant))
    return set(code.co_names).union(*inner)


def _text_of(code: types.CodeType) -> list[Any]:
    """The source, which unlike bytecode outlasts a Python version, if it is surely this code's."""
    linecache.checkcache(code.co_filename)
    source = "".join(linecache.getlines(code.co_filename))
    texts, compiled = _functions_in(source)
    here = texts.get(code.co_firstlineno, [])
    # A file may have been edited since it was imported. A notebook's cell cannot have been.
    if len(here) == 1 and (_essence(code) in compiled or not Path(code.co_filename).is_file()):
        return here
    return [_essence(code)]


def _essence(code: types.CodeType) -> tuple:
    constants = (_essence(c) if inspect.iscode(c) else c for c in code.co_consts)
    return code.co_code, code.co_names, *constants


@functools.lru_cache(maxsize=32)
def _functions_in(source: str) -> tuple[dict[int, list[str]], list[tuple]]:
    """The text of each function by its first line, and what they all compile to."""
    try:
        tree, codes = ast.parse(source), [compile(source, "", "exec", dont_inherit=True)]
    except SyntaxError:
        return {}, []
    for code in codes:
        codes += filter(inspect.iscode, code.co_consts)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    for node in functions:
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:]
    texts: dict[int, list[str]] = {}
    for node in functions:
        first = [*getattr(node, "decorator_list", ()), node][0]
        texts.setdefault(first.lineno, []).append(ast.unparse(node))
    return texts, list(map(_essence, codes))

"""Write docs/api.md from the docstrings of the public names, with griffe2md.

python docs/make_api.py
"""

import pkgutil
import re
from pathlib import Path

import griffe
import griffe2md

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/api.md"
# Each with the names in its `__all__`.
MODULES = (
    "jaxatc",
    "jaxatc.envs.atc",
    "jaxatc.envs.allocation",
    "jaxatc.networks",
    "jaxatc.ppo",
    "jaxatc.adapters",
    "jaxatc.adapters.pettingzoo",
    "jaxatc.compiling",
)
# Users get these and never import them, so they go by their bare names.
RESULTS = (
    "jaxatc.runs.interactive.TrainedRun",
    "jaxatc.reports.report.Report",
    "jaxatc.atc.views.replay.Replay",
    "jaxatc.allocation.views.replay.PlanReplay",
    "jaxatc.allocation.orders.simultaneous.SimultaneousEnv",
    "jaxatc.atc.observing.observation.Observation",
    "jaxatc.atc.observing.observation.ExtendedObservation",
    "jaxatc.atc.rules.separation.Conflicts",
    "jaxatc.core.specs.ActionSpec",
    "jaxatc.ppo.trainer.TrainState",
)
INTRODUCTION = """\
# API reference

These are the public names. Whatever else the package holds may change without notice.
`python docs/make_api.py` writes this page from the docstrings, and the tests run every example.
"""
PARSING = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
# The line length keeps signatures as they are, whichever formatter is installed.
STYLE = {"summary": False, "members_order": "source", "filters": [], "line_length": 10_000}


def public_names() -> dict[str, list[str]]:
    return {module: list(pkgutil.resolve_name(module).__all__) for module in MODULES}


def docstring_of(source: griffe.Object) -> griffe.Docstring:
    """Without type annotations, which name private aliases and would link to nothing."""
    text = source.docstring.value.replace("\nExample:\n", "\nExamples:\n")
    docstring = griffe.Docstring(text, parser="google", parser_options=PARSING)
    for index, section in enumerate(docstring.parsed):
        if section.kind == "attributes":
            rows = [
                griffe.DocstringParameter(a.name, description=a.description) for a in section.value
            ]
            docstring.parsed[index] = griffe.DocstringSectionParameters(rows, "Attributes:")
        elif section.kind in ("returns", "raises"):
            (item,) = section.value
            if section.kind == "returns" and item.annotation:
                raise ValueError(f"{source.path}: a colon makes a type of its result's first words")
            lead = (
                "**Returns:**" if section.kind == "returns" else f"**Raises** `{item.annotation}`."
            )
            docstring.parsed[index] = griffe.DocstringSectionText(f"{lead} {item.description}")
    return docstring


def is_public(member: griffe.Object) -> bool:
    """A public method documents its arguments or its result. The others keep a single line."""
    text = member.docstring.value if member.is_function and member.docstring else ""
    return "\nArgs:\n" in text or "\nReturns:\n" in text


def shown_as(name: str, source: griffe.Object) -> griffe.Object:
    """A copy under the name that users write, with only its public members."""
    if source.is_function:
        return griffe.Function(name, parameters=source.parameters, docstring=docstring_of(source))
    copy = griffe.Class(name, docstring=docstring_of(source))
    for member in filter(is_public, source.members.values()):
        copy.set_member(member.name, shown_as(member.name, member))
        copy[member.name].lineno = member.lineno
    if signature := constructor_of(source):
        copy.docstring.parsed.insert(0, griffe.DocstringSectionText(signature))
    return copy


def constructor_of(source: griffe.Object) -> str | None:
    """For the classes that users make, as their examples show."""
    if not re.search(rf"\b{source.name}\((?!\))", source.docstring.value):
        return None
    if "__init__" in source.members:
        fields = [p for p in source["__init__"].parameters if p.name != "self"]
        written = [p.name + (f"={p.default}" if p.default else "") for p in fields]
    else:
        fields = source.attributes.values()
        written = [a.name + (f"={a.value}" if a.value else "") for a in fields]
    return f"```python\n{source.name}({', '.join(written)})\n```"


def home_of(name: str) -> str:
    return next(module for module, names in public_names().items() if name in names)


def entry(package: griffe.Module, path: str, parent: str | None) -> str:
    found, name = pkgutil.resolve_name(path), path.rpartition(".")[2]
    if not callable(found):
        return f"### `{path}`\n\n{', '.join(f'`{item}`' for item in found)}\n"
    if parent and (home := home_of(name)) != parent:
        return f"### `{path}`\n\nThe same as {link(f'{home}.{name}')} of `{home}`.\n"
    source = package[f"{found.__module__}.{found.__name__}".removeprefix("jaxatc.")]
    shown = shown_as(name, source)
    shown.parent = griffe.Module(parent) if parent else None
    return griffe2md.render_object_docs(shown, STYLE | {"heading_level": 3}, format_md=True)


def link(path: str) -> str:
    return f"[`{path.rpartition('.')[2]}`](#{path.replace('.', '').lower()})"


def page() -> str:
    package = griffe.load("jaxatc", search_paths=[ROOT], allow_inspection=False)
    contents, parts = ["| Where | Names |", "|---|---|"], []
    for module, names in public_names().items():
        # Functions first, since most users start with them.
        paths = [f"{module}.{name}" for name in sorted(names, key=lambda n: (n[0].isupper(), n))]
        contents.append(f"| `{module}` | {', '.join(map(link, paths))} |")
        parts += [f"## {module}\n", *(entry(package, path, module) for path in paths)]
    bare = (path.rpartition(".")[2] for path in RESULTS)
    contents.append(f"| Results | {', '.join(map(link, bare))} |\n")
    parts += ["## Results\n", *(entry(package, path, None) for path in RESULTS)]
    return "\n".join([INTRODUCTION, *contents, *parts])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")

"""`python -m scripts.api_page` writes `docs/api.md` from the public names' docstrings."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
PACKAGES = ("", ".depletion", ".bias", ".surrogate", ".bram", ".viscosity", ".leakage")
_HEAD = """# The Python API

`import afterheat` reaches every name here. Bad input raises `InputError`. A caveat that bears on a
result is an `AfterheatWarning`, and progress goes to the logger `afterheat`. An answer with a row
for each of yours comes back on your data frame's own index.

This page is written from the docstrings by `make docs`.
"""


def public_names() -> Iterator[tuple[str, str, Any]]:
    """Each package's name, with each name that it lists and the thing itself."""
    for package in (import_module(f"afterheat{suffix}") for suffix in PACKAGES):
        for name in sorted(package.__all__, key=str.lower):
            if not inspect.ismodule(thing := getattr(package, name)):
                yield package.__name__, name, thing


def page() -> str:
    parts, seen = [_HEAD], set()
    for package, name, thing in public_names():
        if package not in seen:
            seen.add(package)
            parts.append(f"## {package}\n\n{inspect.getdoc(import_module(package))}\n")
        parts.append(f"### {package}.{name}\n\n{_entry(name, thing)}")
    return "\n".join(parts)


def _entry(name: str, thing: Any) -> str:
    if not callable(thing):
        return f"A constant: {type(thing).__name__}.\n"
    text = _markdown(inspect.cleandoc(thing.__doc__ or ""))
    if not inspect.isclass(thing):
        call = textwrap.fill(_call(name, thing), 96, subsequent_indent="    ")
        return f"```text\n{call}\n```\n\n{text}"
    members = [
        f"- `{_call(key, member) if callable(member) else key}`: "
        + " ".join(member.__doc__.partition("\n\n")[0].split())
        for key, member in vars(thing).items()
        if not key.startswith("_")
        and (inspect.isfunction(member) or isinstance(member, property))
        and member.__doc__
    ]
    return text + ("\n**Members**\n\n" + "\n".join(members) + "\n" if members else "")


def _call(name: str, function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return name + re.sub(r"<[^<>]* at 0x\w+>", "...", str(inspect.Signature(plain)))


def _markdown(docstring: str) -> str:
    """A docstring in NumPy's style: each section's entries become a list."""
    text, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.M)
    lines = [text.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        lines.append(f"\n**{title}**\n")
        if title not in ("Parameters", "Attributes", "Returns", "Raises"):
            lines.append(body.strip())
            continue
        for head, rest in re.findall(r"^(\S.*)\n?((?:[ ].*\n?|\n)*)", body, flags=re.M):
            name, _, kind = head.partition(" : ")
            entry = f"`{name}` ({kind})" if kind else head
            lines.append(f"- {entry}: {' '.join(rest.split())}".removesuffix(": "))
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

"""Write ``reference.md`` from the docstrings: ``python docs/build_reference.py``."""

import inspect
import re
import textwrap
from functools import cached_property
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).with_name("reference.md")
PUBLIC = import_module("multiweights").__all__
PARTS = {
    "forecast": "Forecasts",
    "learners": "Learners",
    "games": "Games",
    "lp": "Margins and LPs",
    "boosting": "Boosting",
    "_core": "Shared by all jobs",
}


def markdown(docstring):
    """Turn a NumPy-style docstring into Markdown."""
    intro, *sections = re.split(
        r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(docstring or ""), flags=re.M
    )
    parts = [intro.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
        elif title in ("Parameters", "Attributes", "Returns", "Raises"):
            entries = re.findall(r"^(\S.*)\n?((?: +.*\n?)*)", body, flags=re.M)
            items = (f"- ``{name}``: {' '.join(text.split())}" for name, text in entries)
            wrapped = (textwrap.fill(item, 100, subsequent_indent="  ") for item in items)
            parts.append(f"{title}:\n\n" + "\n".join(wrapped))
        else:
            parts.append(f"{title}: {body.strip()}")
    return re.sub(r"(?<!`)``(?!`)", "`", "\n\n".join(parts))


def call(name, function):
    """The name with its parameters and their defaults, without annotations."""
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    return f"{name}{signature.replace(parameters=bare, return_annotation=signature.empty)}"


def members(kind):
    """One line for each documented public member that the package defines."""
    for name in dir(kind):
        owner = next((base for base in kind.__mro__ if name in vars(base)), object)
        is_told_elsewhere = owner is not kind and owner.__name__ in PUBLIC
        if (
            name.startswith("_")
            or is_told_elsewhere
            or not owner.__module__.startswith("multiweights")
        ):
            continue
        member = getattr(kind, name, None)
        if isinstance(member, property | cached_property) and member.__doc__:
            yield name, member.__doc__
        elif (
            inspect.isroutine(member)
            and member.__doc__
            and member.__module__.startswith("multiweights")
        ):
            yield call(name, member), member.__doc__


def is_never_called(kind):
    """Whether users only receive or subclass it, so that its constructor is no interface."""
    is_result = kind.__name__.endswith(("Run", "Solution", "Result", "Report", "Combination"))
    return is_result or inspect.isabstract(kind) or issubclass(kind, str | Exception)


def entry(name, value):
    yield f"### {name}"
    if not (inspect.isclass(value) and is_never_called(value)):
        yield f"`{call(f'mw.{name}', value)}`"
    yield markdown(value.__doc__)
    for title, docstring in members(value) if inspect.isclass(value) else ():
        yield f"**`.{title}`** {markdown(docstring)}"


def page():
    parts = ["# API reference", "Built from the docstrings by `python docs/build_reference.py`."]
    for package, title in PARTS.items():
        module = import_module(f"multiweights.{package}")
        parts.append(f"## {title}")
        for name in sorted(module.__all__, key=str.lower):
            parts += entry(name, getattr(module, name))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

"""Write docs/commands.md and docs/python.md from the code: make reference."""

import inspect
import re
from pathlib import Path

import typer

import newkind
from newkind.cli.commands import app
from newkind.errors import NewkindError
from newkind.inference import Predictor
from newkind.learning import Assessment

DOCS = Path(__file__).parents[2] / "docs"
NOTICE = "<!-- Written by `make reference`. Edit the code's {}, not this page. -->"
PUBLIC = [
    newkind.load,
    Predictor,
    newkind.IncrementalClassifier,
    Assessment,
    newkind.Discoverer,
    newkind.suggest,
    NewkindError,
]
SUMMARY = """# Python reference

| To | Use |
|---|---|
| classify images with a trained snapshot | [`newkind.load`](#load), which gives a [`Predictor`](#predictor) |
| learn classes from vectors | [`newkind.IncrementalClassifier`](#incrementalclassifier) |
| find new classes among vectors | [`newkind.Discoverer`](#discoverer) |
| choose rows to label | [`newkind.suggest`](#suggest) |
| catch bad input | [`newkind.errors.NewkindError`](#newkinderror) |"""  # noqa: E501


def table(heading, rows):
    cells = ((" ".join(cell.split()).replace("|", r"\|") for cell in row) for row in rows)
    return "\n".join(
        [
            f"| {heading} | Meaning |",
            "|---|---|",
            *map("| {} | {} |".format, *zip(*cells, strict=True)),
        ]
    )


def commands_page():
    group = typer.main.get_command(app)
    parts = [
        "# Command reference",
        NOTICE.format("help texts"),
        "`newkind COMMAND --help` prints the same text. DVC's own commands, such as `dvc repro`,\n"
        "are described in [its manual](https://dvc.org/doc/command-reference).",
    ]
    for name, command in sorted(group.commands.items()):
        if command.hidden:
            continue
        context = command.make_context(name, [], resilient_parsing=True)
        usage = " ".join(["newkind", name, *command.collect_usage_pieces(context)])
        parts += [f"## {name}", f"```text\n{usage}\n```", command.help]
        if records := [parameter.get_help_record(context) for parameter in command.params]:
            parts.append(table("Argument", [(f"`{form}`", text) for form, text in records]))
    return "\n\n".join(parts) + "\n"


def docstring(thing):
    """A docstring in numpydoc's form, as paragraphs of Markdown."""
    summary, *sections = re.split(r"\n\n(\w+)\n-+\n", inspect.getdoc(thing))
    yield summary
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            yield f"```pycon\n{text}\n```"
        elif title in ("Parameters", "Attributes"):
            entries = re.findall(r"^(\S.*?)(?: : (.*))?((?:\n .*)*)$", text, re.M)
            rows = [(f"`{name}`", f"{kind}. " * bool(kind) + said) for name, kind, said in entries]
            yield table(title.removesuffix("s"), rows)
        else:
            yield f"**{title}:** " + " ".join(re.sub(r"(?m)^(\S.*)(?=\n )", r"\1.", text).split())


def signature(name, thing):
    parameters = inspect.signature(thing).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"`{name}{inspect.Signature(plain)}`"


def python_page():
    parts = [SUMMARY, NOTICE.format("docstrings")]
    for thing in PUBLIC:
        parts.append(f"## {thing.__name__}")
        if thing not in (Assessment, NewkindError):  # which programs only receive
            parts.append(signature(thing.__name__, thing))
        parts += docstring(thing)
        for name, method in inspect.getmembers(thing, inspect.isroutine):
            if not name.startswith("_") and (getattr(method, "__module__", "") or "").startswith(
                "newkind"
            ):
                parts += [
                    f"### {thing.__name__}.{name}",
                    signature(name, method),
                    *docstring(method),
                ]
    return "\n\n".join(parts) + "\n"


PAGES = {DOCS / "commands.md": commands_page, DOCS / "python.md": python_page}

if __name__ == "__main__":
    for path, page in PAGES.items():
        path.write_text(page())

"""What the manual says of commands, Python and params.yaml is what the code has."""

import re
import shlex

import pytest
import typer
from reference import DOCS, PAGES, PUBLIC

import newkind
from newkind.cli.commands import app
from newkind.params.protocol import Protocol
from newkind.params.schema import Discovery, Learning, Params
from newkind.params.sessions import Indexing, Session

SECTIONS = {
    "learn": Learning,
    "discover": Discovery,
    "sessions": Session,
    "index": Indexing,
    "protocol": Protocol,
}


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_generated_pages_are_current(path):
    assert path.read_text() == PAGES[path](), "Run: make reference"


def test_every_public_name_is_in_the_reference():
    assert set(newkind.__all__) <= {thing.__name__ for thing in PUBLIC}


def keys_in_table(text):
    return set(re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\|(.*?)\|", text))))


def test_the_parameters_page_has_exactly_the_keys_of_the_schema():
    first, *rest = re.split(r"(?m)^## `(\w+)`$", (DOCS / "parameters.md").read_text())
    assert keys_in_table(first) == set(Params.model_fields)
    listed = dict(zip(rest[::2], map(keys_in_table, rest[1::2]), strict=True))
    assert listed == {name: set(section.model_fields) for name, section in SECTIONS.items()}


def test_every_command_that_a_page_shows_is_well_formed():
    commands, checked = typer.main.get_command(app).commands, 0
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
            for line in re.findall(r"(?m)(?:^|&& )newkind ([^&\n]*)", block):
                name, *arguments = shlex.split(line, comments=True)
                commands[name].make_context(name, arguments)  # parses, and runs nothing
                checked += 1
    assert checked > 20

"""The commands that change a project's sessions and classes. Each prints what it changed."""

from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer()

SessionName = Annotated[str, Argument(help="The session's name, as params.yaml lists it.")]
ClassName = Annotated[str, Argument(help="The class's present name.")]


@app.command()
def add_session(
    name: Annotated[str, Argument(help="A name for the new session, such as week-12.")],
    data: Annotated[Path, Argument(help="A folder of images, a label file, or a table of views.")],
    labels: Annotated[Path | None, Option(help="A file with the columns path and label.")] = None,
    refit: Annotated[list[str] | None, Option(help="A frozen class to learn again.")] = None,
    classes: Annotated[
        str | None, Option(help="Names, with commas between, to guess until they have labels.")
    ] = None,
) -> None:
    """Append a session to params.yaml."""
    from newkind.project.editing.sessions import add_session

    print(add_session(name, data, labels, refit or [], classes.split(",") if classes else []))
    print("Next: newkind check, then dvc repro")


@app.command()
def move_session(
    name: SessionName, data: Annotated[Path, Argument(help="Where its folder or table now is.")]
) -> None:
    """Follow a session's photos to another place."""
    from newkind.project.editing.sessions import move_session

    _report(move_session(name, data))


@app.command()
def remove_session(name: SessionName) -> None:
    """Take a session out of the project. Its files stay."""
    from newkind.project.editing.sessions import remove_session

    _change(remove_session, name)


@app.command()
def archive(session: SessionName) -> None:
    """Keep a session's labels and vectors, so that its photos may go."""
    from newkind.project.editing.archive import archive_session

    _change(archive_session, session)


@app.command()
def rename_class(old: ClassName, new: Annotated[str, Argument(help="Its new name.")]) -> None:
    """Rename a class in every session, or merge it into NEW if that exists."""
    from newkind.project.editing.classes import rename_class

    _change(rename_class, old, new)


@app.command()
def remove_class(name: ClassName) -> None:
    """Forget a class in every session. Its photos stay."""
    from newkind.project.editing.classes import remove_class

    _change(remove_class, name)


@app.command()
def names() -> None:
    """Write data/names.csv, for naming the clusters in a spreadsheet."""
    from newkind.project.labelling.naming import write_names

    with _in_project():
        print(write_names())


@app.command()
def accept(
    file: Annotated[
        Path | None, Argument(help="The filled-in names file. [default: data/names.csv]")
    ] = None,
    name: Annotated[
        str | None, Option(help="The new session's name. [default: named-1, named-2, ...]")
    ] = None,
) -> None:
    """Turn the named clusters into the next session."""
    from newkind.project.labelling.naming import accept_names

    _change(accept_names, file and file.absolute(), name)


@app.command()
def upgrade() -> None:
    """Bring a project that an earlier release made up to date."""
    from newkind.project.setup.upgrade import upgrade_project

    with _in_project():
        _report("\n".join(upgrade_project()) or "The project is up to date.")


def _in_project() -> chdir:
    from newkind.project.root import project_root

    return chdir(project_root())


def _change(edit: Callable[..., str], *arguments: object) -> None:
    with _in_project():
        _report(edit(*arguments))


def _report(change: str) -> None:
    print(f"{change}\nNext: dvc repro")

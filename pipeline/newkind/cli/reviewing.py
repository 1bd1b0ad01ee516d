"""The commands that ask a person for labels."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

app = Typer()


@app.command()
def review(
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 is any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the address in your browser.")] = True,
) -> None:
    """Label, name and check images in a local web app."""
    from newkind.project.root import project_root
    from newkind.review.server import serve

    os.chdir(project_root())
    serve(port, browser)


@app.command()
def suggest(
    out: Annotated[Path, Option(help="The CSV file to write. Filled in, it is a label file.")],
    count: Annotated[int, Option(min=1, help="How many images to list.")] = 50,
) -> None:
    """List the images most worth labelling next."""
    from newkind.project.labelling.suggestions import write_suggestions
    from newkind.project.root import project_root

    out = out.absolute()
    os.chdir(project_root())
    print(write_suggestions(count, out))

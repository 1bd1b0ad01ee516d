"""The commands of `newkind`. Each imports what it needs late, so that all start quickly."""

import os
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from newkind.cli import benchmarking, reviewing, sessions
from newkind.errors import NewkindError

app = typer.Typer(
    help="Keep an image classifier growing. Start with `newkind init`.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Images = Annotated[list[Path], Argument(help="Images, or folders to search for them.")]
Model = Annotated[Path | None, Option(help="A snapshot file. [default: the project's last]")]


@app.command()
def init(folder: Annotated[Path, Argument(help="Where to make it. It may hold photos.")]) -> None:
    """Start a project of your own, with no sessions."""
    from newkind.project.setup.template import init_project

    init_project(folder)
    print(f"Made the project {folder}. There, run: newkind add-session first FOLDER_OF_PHOTOS")


app.add_typer(reviewing.app)
app.add_typer(sessions.app)


@app.command()
def check() -> None:
    """Check parameters and data, and estimate the time."""
    from newkind.project.checks.inspection import inspect_project
    from newkind.project.root import project_root

    os.chdir(project_root())
    for line in inspect_project():
        print(line)


@app.command()
def embed(
    paths: Images,
    view: Annotated[str, Option(help="An entry under `backbones` in params.yaml.")],
    out: Annotated[Path, Option(help="The HDF5 file to write.")],
) -> None:
    """Write one backbone's features for any images."""
    from newkind.cli.images import list_images, none_readable, say_left_out
    from newkind.project.data.embedding import embed_files

    if not (count := embed_files(list_images(paths), view, out, say_left_out)):
        raise none_readable()
    print(f"Wrote {count} vectors to {out}")


@app.command()
def predict(
    paths: Images,
    out: Annotated[Path | None, Option(help="The CSV file to write. [default: print]")] = None,
    model: Model = None,
    top: Annotated[int, Option(min=1, help="How many guesses to give for each image.")] = 1,
    sort_into: Annotated[Path | None, Option(help="Copy into a folder for each class.")] = None,
    link: Annotated[bool, Option("--link", help="Sort as symbolic links, not copies.")] = False,
) -> None:
    """Classify images."""
    from newkind.cli.predicting import predict_images

    if link and not sort_into:
        raise NewkindError("--link says how to sort. Add --sort-into DIR, or leave it out.")
    predict_images(paths, out, model, top, sort_into, link)


@app.command()
def export(
    out: Annotated[Path, Option(help="The ONNX file to write.")],
    model: Model = None,
    precision: Annotated[
        str | None, Option(help="The backbones' arithmetic: fast or exact. [default: as learnt]")
    ] = None,
) -> None:
    """Write the whole classifier as one ONNX file."""
    from newkind.cli.predicting import export_classifier

    export_classifier(out, model, precision)


app.add_typer(benchmarking.app)


@app.command(hidden=True)
def stage(name: str, keys: Annotated[list[str] | None, Argument()] = None) -> None:
    """Run one stage of dvc.yaml."""
    from newkind.params.file import load_params
    from newkind.project.root import require_upgraded
    from newkind.stages.forkserver import allow_quick_exit

    require_upgraded()
    params = load_params()
    import_module(f"newkind.stages.{name}").run(params, *keys or [])
    if not (params.learn.plugin_module or params.discover.plugin_module):
        allow_quick_exit()

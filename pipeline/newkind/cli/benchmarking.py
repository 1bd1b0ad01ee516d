"""The commands that repeat the papers' experiments."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer()

PRESETS = (
    "Images: digits, cifar100, mini-imagenet, cub200, imagenet. Tables: uci-digit, cora, "
    "wikipedia, ccv, prokaryotic, bbcsport, 100leaves, landuse21, brca, kipan, stl10, ytb10."
)
STUDIES = (
    "Of learning: sessions, kmeans, components, base, tau. "
    "Of discovery: discovery, ablation, lambdas, convergence."
)


@app.command()
def preset(
    name: Annotated[str, Argument(help=PRESETS)],
    data: Annotated[Path | None, Option(help="Your own copy: a table, or class folders.")] = None,
) -> None:
    """Set params.yaml up for one of the papers' benchmarks."""
    from newkind.project.benchmarking.presets import select_preset

    select_preset(name, data)
    print(f"params.yaml now runs {name}. Next: dvc repro")


@app.command()
def study(name: Annotated[str, Argument(help=STUDIES)]) -> None:
    """Run one of the papers' studies on the selected benchmark."""
    from newkind.params.file import load_params
    from newkind.project.benchmarking.studies import run_study
    from newkind.project.root import project_root, require_upgraded

    os.chdir(project_root())
    require_upgraded()
    print(run_study(load_params(), name))


@app.command()
def finetune(
    view: Annotated[str, Argument(help="The entry under `backbones` to start from.")],
    name: Annotated[str | None, Option(help="The new entry's name. [default: VIEW-tuned]")] = None,
    epochs: Annotated[int, Option(min=1, help="Passes over the labelled images.")] = 5,
    rate: Annotated[
        float | None, Option(min=0, help="The learning rate. [default: 1e-4; 1e-5 for CLIP]")
    ] = None,
) -> None:
    """Train a backbone on the first session's labels, and add it to the catalogue."""
    from newkind.project.benchmarking.finetuning import finetune_view

    print(finetune_view(view, name or f"{view}-tuned", epochs, rate))

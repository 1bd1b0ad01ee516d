"""A study's measurements, and their tables and plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from newkind.storage.atomic import replacing
from newkind.storage.manifests import write_manifest


class StudyTable(NamedTuple):
    """What a study measured, and how to plot it."""

    title: str
    runs: Mapping[str, Sequence[Mapping[str, float]]]  # per table row, each seed's columns
    x_label: str = "session"
    y_label: str = "accuracy (%)"
    plot: Literal["line", "bar"] = "line"
    note: str = ""


def write_results(folder: Path, results: StudyTable, paper: Mapping[str, list[float]]) -> str:
    """Write results.csv, table.md, table.tex and plot.png, and return the Markdown."""
    seeds = {setting: pd.DataFrame(runs) for setting, runs in results.runs.items()}
    mean = pd.DataFrame([runs.mean() for runs in seeds.values()], list(seeds))
    spread = pd.DataFrame([runs.std() for runs in seeds.values()], list(seeds))
    for setting, figures in paper.items():
        if len(figures) == len(mean.columns):  # otherwise the protocol is not the paper's
            mean.loc[f"paper: {setting}"] = figures
    spread = spread.reindex(mean.index)

    long = pd.DataFrame({"mean": mean.stack(), "sd": spread.stack()}).dropna(subset="mean")
    long = long.round(4).astype(object).fillna("").reset_index(names=["setting", "column"])
    write_manifest(folder / "results.csv", long)
    cells = mean.map(_cell, form="{:.2f}") + spread.map(_cell, form=" ({:.2f})")
    count = max(map(len, seeds.values()))
    method = f"Mean (standard deviation) over {count} seeds." if count > 1 else ""
    caption = f"{results.title}. {method} {results.note}".strip()
    markdown = f"{caption}\n\n{cells.to_markdown(disable_numparse=True)}\n"
    latex = cells.style.format_index(escape="latex").to_latex(caption=caption, hrules=True)
    for name, text in {"table.md": markdown, "table.tex": latex}.items():
        with replacing(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="\n")
    with replacing(folder / "plot.png") as scratch:
        _plot(results, mean, spread).savefig(scratch, format="png", dpi=120)
    return markdown


def _cell(value: float, form: str) -> str:
    return "" if pd.isna(value) else form.format(value)


def _plot(results: StudyTable, mean: pd.DataFrame, spread: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    style: dict[str, Any] = {"marker": "."} if results.plot == "line" else {"rot": 0}
    axes = mean.T.plot(kind=results.plot, yerr=spread.T.fillna(0), ax=figure.subplots(), **style)
    axes.set(title=results.title, xlabel=results.x_label, ylabel=results.y_label)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.grid(alpha=0.3)
    return figure

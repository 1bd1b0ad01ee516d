"""Using the trained classifier: on images here, or elsewhere as an ONNX file."""

import csv
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from newkind.cli.images import list_images, none_readable, say_left_out
from newkind.errors import counted
from newkind.inference import Predictor
from newkind.inference.sorting import Sorter
from newkind.project.shipping import Chosen, check_output, check_sorting_folder, choose_snapshot
from newkind.storage.sheets import as_text, write_sheet


def predict_images(
    paths: Sequence[Path],
    out: Path | None,
    model: Path | None,
    top: int,
    sort_into: Path | None,
    link: bool,
) -> None:
    if out:
        check_output(out, (".csv",))
    chosen = _snapshot(model)
    images, sorter = list_images(paths), None
    if sort_into:
        check_sorting_folder(sort_into)
        sorter = Sorter(sort_into, [str(name) for name in chosen.classifier.classes_], link)
        images = sorter.unsorted(images, paths)
    predictor = Predictor(chosen.classifier, chosen.extraction, chosen.folders)
    n_rows = n_unknown = 0

    def rows() -> Iterator[Sequence[object]]:
        nonlocal n_rows, n_unknown
        quiet = out is None and sys.stdout.isatty()  # the rows show the progress
        progress = tqdm(images, "Predicting", unit="image", delay=2, disable=quiet)
        for table in predictor.stream(progress, top, skip=say_left_out):
            if table.empty:
                raise none_readable()
            n_rows, n_unknown = n_rows + len(table), n_unknown + int(table.unknown.sum())
            if sorter:
                for path, label in zip(table.path, table.label, strict=True):
                    sorter.place(Path(path), str(label))
            yield from _cells(table)

    header = list(predictor.predict([], top).columns)
    if out:
        write_sheet(out, header, rows())
        print(f"Wrote {n_rows} predictions to {out}; {n_unknown} are unknown")
    else:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(as_text, row) for row in rows())
    if sort_into:
        print(f"Sorted {n_rows} images into {sort_into}", file=sys.stderr)


def export_classifier(out: Path, model: Path | None, precision: str | None) -> None:
    from newkind.inference.export import export_onnx

    check_output(out, (".onnx",))
    chosen = _snapshot(model)
    export_onnx(
        chosen.classifier, out, precision=precision, folders=chosen.folders, scores=chosen.scores
    )
    classes, megabytes = counted(len(chosen.classifier.classes_), "class"), out.stat().st_size / 1e6
    print(f"Wrote {classes} to {out} ({megabytes:.0f} MB)")


def _snapshot(model: Path | None) -> Chosen:
    chosen = choose_snapshot(model)
    if chosen.outdated:
        warning = f"Warning: the model is out of date: {chosen.outdated}. Run `dvc repro`."
        print(warning, file=sys.stderr)
    return chosen


def _cells(table: pd.DataFrame) -> Iterator[Sequence[object]]:
    formats = {"f": "{:.4f}".format, "b": lambda flag: str(flag).lower()}
    columns = (map(formats.get(column.dtype.kind, str), column) for _, column in table.items())
    return zip(*columns, strict=True)

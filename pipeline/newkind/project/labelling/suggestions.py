"""A sheet of the images most worth labelling, for a person who labels elsewhere."""

from pathlib import Path

from newkind.errors import NewkindError
from newkind.params.file import load_params
from newkind.project.data.samples import current_ledger
from newkind.project.labelling.collection import advise, embedded, load_collection
from newkind.storage.sheets import write_sheet


def write_suggestions(count: int, out: Path) -> str:
    """Write a label file whose labels are left empty, and say how to go on.

    Parameters
    ----------
    count : int
        The most images to list, one from each burst.
    out : Path
        The CSV file to write. It must not exist yet.
    """
    if out.exists():
        raise NewkindError(f"{out} exists, and may hold your work. Choose another name.")
    params, ledger = load_params(), current_ledger()
    images = load_collection(params, embedded(params, ledger))
    if images.ids.empty:
        raise NewkindError("No image has been embedded yet. Add a session, and run `dvc repro`.")
    ledger = images.aligned(ledger)
    rows = ledger.iloc[advise(images, ledger, count).suggested]
    if rows.empty:
        raise NewkindError("No unlabelled image is left. Add more with `newkind add-session`.")
    if (rows.row == "").all():
        write_sheet(out, ["path", "label"], [[path, ""] for path in rows.path])
        command = f"newkind add-session NAME {out}"
    else:
        write_sheet(out, ["id", "label", "table"], [[r.row, "", r.path] for r in rows.itertuples()])
        command = f"newkind add-session NAME TABLE --labels {out}"
    return f"Wrote {len(rows)} suggestions, best first. Fill in their labels, then run: {command}"

"""Which images a session takes when it is given a label file alone."""

import os
from pathlib import Path

from newkind.datasets.listing import identify_images, listed_images
from newkind.datasets.readers.folders import is_image, walk
from newkind.datasets.readers.label_files import label_file_in, read_label_file
from newkind.datasets.vocabulary import is_unlabelled
from newkind.errors import NewkindError
from newkind.params.schema import Params
from newkind.params.sessions import Session
from newkind.storage import layout
from newkind.storage.sheets import write_sheet


def images_of(file: Path, root: Path, params: Params, known: set[str]) -> tuple[Path, bool]:
    """The session's `data`, and whether it takes only the images that `file` lists.

    It takes a whole folder only where that is plainly the file's own.

    Parameters
    ----------
    file : Path
        The label file, as typed.
    root : Path
        The project's folder.
    params : Params
        The project's parameters.
    known : set of str
        The project's samples by their paths from `root`. Some may be archived.
    """
    names = [row.name.replace("\\", "/") for row in read_label_file(file)]

    def found_from(base: Path) -> list[Path]:
        paths = (Path(os.path.normpath((base / name).absolute())) for name in names)
        return [p for p in paths if p.is_file() or {str(p), os.path.relpath(p, root)} & known]

    bases = {base: found_from(base) for base in (file.parent, Path(), Path(os.path.relpath(root)))}
    base, found = max(bases.items(), key=lambda item: len(item[1]))
    if not found:  # the names may be the ends of paths, which only a folder can complete
        if root.is_relative_to(file.parent.resolve()) or _overlaps(file.parent, root, params):
            raise NewkindError(
                f"The paths in {file} lead to no image from here. Give them in full, or name "
                f"their folder: newkind add-session NAME FOLDER --labels {file}"
            )
        return file.parent, False
    folder = Path(os.path.commonpath([path.parent for path in found]))
    if not _is_own(folder, file, {path.parent for path in found}, root, params):
        return base, True
    given_in_full = (base / names[0]).is_absolute()
    return folder if given_in_full else Path(os.path.relpath(folder)), False


def note_corrected_photos(name: str, session: Session, params: Params) -> None:
    """Note which of the project's photos a label file names, to find them after they move."""
    paths = list(dict.fromkeys(row["path"] for row in listed_images(session)))
    folders = {path.parent for path in paths}
    earlier = {folder for folder in folders if _overlaps(folder, Path(), params, holding=False)}
    hashes, _ = identify_images([path for path in paths if path.parent in earlier])
    rows = [(path.as_posix(), picture) for path, (_, picture) in hashes.items()]
    write_sheet(layout.corrected_photos(name), ("path", "picture"), rows)


def _is_own(folder: Path, file: Path, named: set[Path], root: Path, params: Params) -> bool:
    if (
        not folder.is_dir()
        or root.is_relative_to(folder.resolve())
        or _overlaps(folder, root, params)
    ):
        return False
    if (own := label_file_in(folder)) and own.samefile(file):
        return True
    holders = (image.parent for image in walk(folder) if is_image(image))
    return all(
        at in named or any(map(is_unlabelled, at.relative_to(folder).parts)) for at in holders
    )


def _overlaps(folder: Path, root: Path, params: Params, holding: bool = True) -> bool:
    """Whether the folder lies in that of an earlier session or, with `holding`, holds one."""
    here = folder.resolve()
    earlier = ((root / s.data).resolve() for s in params.sessions.values() if not s.listed_only)
    return any(here.is_relative_to(o) or (holding and o.is_relative_to(here)) for o in earlier)

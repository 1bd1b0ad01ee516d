"""Making a project from the template."""

from pathlib import Path

from newkind.errors import NewkindError
from newkind.project.tools import DVC, run_tool
from newkind.storage.atomic import replacing

TEMPLATE = Path(__file__).parents[2] / "template"
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def init_project(folder: Path) -> None:
    """Make `folder` a git and DVC repository with no sessions, keeping what it holds.

    Parameters
    ----------
    folder : Path
        It need not exist, and may hold photos, but no params.yaml or dvc.yaml.

    Examples
    --------
    >>> init_project(Path("survey"))  # doctest: +SKIP
    """
    if taken := [name for name in ("params.yaml", "dvc.yaml") if (folder / name).exists()]:
        raise NewkindError(f"{folder} already has a {taken[0]}. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / ".git").exists():
        run_tool("git", "init", "--quiet", folder=folder)
    if not (folder / ".dvc").exists():
        run_tool(*DVC, "init", "--quiet", folder=folder)
        (folder / ".dvc/config").write_text(DVC_CONFIG, newline="\n")
    add_missing_files(folder)


def add_missing_files(folder: Path) -> list[Path]:
    """Copy the template's files that `folder` lacks, and the lines that its ignore files lack."""
    changed = []
    for source in sorted(file for file in TEMPLATE.rglob("*") if file.is_file()):
        # Stored as dot-* and *.in, so that git and DVC take no notice of them inside the package.
        name = source.relative_to(TEMPLATE).as_posix().replace("dot-", ".").removesuffix(".in")
        target, content = folder / name, source.read_bytes()
        if target.exists():
            present = target.read_bytes()
            lines = [line for line in content.splitlines() if line not in present.splitlines()]
            if not name.startswith(".") or all(
                line.startswith(b"#") for line in filter(None, lines)
            ):
                continue
            content = b"\n".join([present.rstrip(), b"", *lines, b""])
        with replacing(target) as scratch:
            scratch.write_bytes(content)
        changed.append(target)
    return changed

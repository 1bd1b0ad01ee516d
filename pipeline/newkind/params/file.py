"""Reading params.yaml with clear errors, and editing it without losing comments."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock
from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from newkind.errors import NewkindError
from newkind.params.schema import Params
from newkind.storage import layout
from newkind.storage.atomic import replacing

PARAMS = Path("params.yaml")


def load_params(path: Path = PARAMS) -> Params:
    return _validated(_parsed(YAML(typ="safe"), path), path)


@contextmanager
def editing_params(path: Path = PARAMS) -> Iterator[Any]:
    """Yield the document for changes, and write it back if it is still valid."""
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.representer.add_representer(
        type(None), lambda writer, _: writer.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    with project_lock(path.parent):
        document = _parsed(yaml, path)
        yield document
        _validated(document, path)
        with replacing(path) as scratch:
            yaml.dump(document, scratch)


def project_lock(root: Path = Path()) -> BaseFileLock:
    """Held while params.yaml or a decision file is read and changed. It may be taken again."""
    return FileLock(root.resolve() / layout.SCRATCH / "lock", is_singleton=True)


def one_line(value: dict[str, Any] | list[Any]) -> Any:
    """A mapping or list that is written on one line."""
    node = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
    node.fa.set_flow_style()
    return node


def set_entry(section: Any, key: str, value: dict[str, Any] | list[Any]) -> None:
    """Set an optional mapping or list, on one line; an empty one is left out."""
    if not value:
        section.pop(key, None)
    elif section.get(key) != value:
        section[key] = one_line(value)


def _parsed(yaml: YAML, path: Path) -> Any:
    try:
        return yaml.load(path)
    except YAMLError as error:
        raise NewkindError(f"{path} is not valid YAML. Mend it here:\n{error}") from error


def _validated(document: Any, path: Path) -> Params:
    try:
        return Params.model_validate(document)
    except ValidationError as error:
        problems = "\n".join(_describe(problem) for problem in error.errors())
        raise NewkindError(f"{path}: {problems}") from error


def _describe(problem: Any) -> str:
    key = ".".join(str(part) for part in problem["loc"] if not str(part).startswith("<"))
    match problem["type"]:
        case "value_error":
            cause = problem["ctx"]["error"]
            return f"{key}: {cause}" if key else str(cause)
        case "extra_forbidden":
            return f"{key} is not a parameter. Check its spelling, or remove it."
        case "missing":
            return f"{key} is missing. Add it."
    return f"{key or 'the file'} is {problem['input']!r}. {problem['msg']}."

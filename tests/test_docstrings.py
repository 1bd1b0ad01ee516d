"""What a package exports is documented in full, and the examples in docstrings run."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import newkind

PACKAGE = Path(newkind.__file__).parent
NEED_A_SNAPSHOT = {"newkind.inference.predictor"}  # run by tests/inference/test_predictor.py


def modules(pattern, text):
    files = sorted(file for file in PACKAGE.rglob(pattern) if text in file.read_bytes())
    names = (".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in files)
    return [name.removesuffix(".__init__") for name in names]


EXPORTING = [name for name in modules("__init__.py", b"__all__") if name.count(".") == 1]


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("newkind")


def gaps(name, thing):
    """What the docstring of a class or function lacks, and those of its public methods."""
    text = inspect.getdoc(thing) or ""
    entries = re.findall(r"^\**([\w, ]+?)(?: :|$)", text, re.M)
    described = ", ".join(entries).split(", ")
    for parameter in inspect.signature(thing).parameters.keys() - {"self", *described}:
        yield f"{name} does not describe {parameter}"
    is_record = inspect.isclass(thing) and issubclass(thing, tuple)
    if ">>> " not in text and not is_record:
        yield f"{name} has no example"
    for key, method in (
        inspect.getmembers(thing, inspect.isroutine) if inspect.isclass(thing) else ()
    ):
        if not key.startswith("_") and is_ours(method):
            yield from gaps(f"{name}.{key}", method)


@pytest.mark.parametrize("name", EXPORTING)
def test_exports_have_full_docstrings(name):
    package = import_module(name)
    assert not [gap for key in package.__all__ for gap in gaps(key, getattr(package, key))]


@pytest.mark.parametrize("name", sorted(set(modules("*.py", b">>> ")) - NEED_A_SNAPSHOT))
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not doctest.testmod(import_module(name), optionflags=doctest.NORMALIZE_WHITESPACE).failed

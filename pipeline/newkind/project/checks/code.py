"""The code that a stage runs, found by following its imports without running them."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

from newkind.params.schema import Params
from newkind.project.data.hashes import digest_of
from newkind.storage import layout

# The libraries whose version can change a result, by the name under which they are imported.
LIBRARIES = {
    "numpy": "numpy",
    "onnxruntime": "onnxruntime",
    "open_clip": "open_clip_torch",
    "pandas": "pandas",
    "PIL": "pillow",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "timm": "timm",
    "torch": "torch",
    "torchvision": "torchvision",
}


class StageCode:
    """Which of our modules, of the user's plug-ins and of the libraries each stage runs.

    Every file is read once, however many stages import it.

    Parameters
    ----------
    params : Params
        Names the plug-ins.
    """

    def __init__(self, params: Params) -> None:
        self._plugins = {
            "newkind.project.estimators.classifier": params.learn.plugin_module,
            "newkind.project.estimators.discoverer": params.discover.plugin_module,
        }
        followed = {"newkind", *(module.partition(".")[0] for module in self._plugins.values())}
        self._source = cache(lambda name: _source(name, name.partition(".")[0] in followed))
        self._imported, self._resources = cache(_imported), cache(_resources)
        self._sha256, self._version = cache(_sha256), cache(_version)

    def fingerprint(self, stage: str) -> str:
        """A hash of a stage's modules, the data files beside them, and its libraries' versions."""
        modules, libraries = self.imports(stage)
        sources = {name: self._sha256(file) for name, file in modules.items()}
        packages = {name for name, file in modules.items() if file.stem == "__init__"} - {"newkind"}
        resources = {name: self._resources(modules[name].parent) for name in packages}
        return digest_of(sources, resources, {name: self._version(name) for name in libraries})

    def imports(self, stage: str) -> tuple[dict[str, Path], set[str]]:
        """The files of a stage's modules by name, plug-ins included; and the libraries they use."""
        modules: dict[str, Path] = {}
        waiting, seen = [f"newkind.stages.{stage}"], {""}
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            waiting.append(name.rpartition(".")[0])
            if file := self._source(name):
                modules[name] = file
                waiting += [*self._imported(name, file), self._plugins.get(name, "")]
        return modules, {LIBRARIES[name] for name in seen if name in LIBRARIES}


def _source(module: str, installed: bool) -> Path | None:
    """A module's file under pipeline/, or with `installed`, wherever Python would find it."""
    top, *inner = module.split(".")
    places = [layout.PLUGINS / top]
    if spec := find_spec(top) if installed else None:
        places = list(
            map(Path, spec.submodule_search_locations or [str(spec.origin).removesuffix(".py")])
        )
    paths = (place.joinpath(*inner) for place in places)
    files = (file for path in paths for file in (path / "__init__.py", path.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


def _imported(module: str, file: Path) -> list[str]:
    """Every name that a file imports, also inside functions. Some are not modules."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    names = []
    try:
        for node in _statements(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{source}.{alias.name}" for alias in node.names]
    except (SyntaxError, ImportError):  # importing it will say what is wrong
        pass
    return names


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for block in ("body", "orelse", "handlers", "finalbody", "cases"):
        for child in getattr(node, block, ()):
            if not (isinstance(child, ast.If) and _is_for_types(child.test)):
                yield child
                yield from _statements(child)


def _is_for_types(test: ast.expr) -> bool:
    return getattr(test, "id", getattr(test, "attr", "")) == "TYPE_CHECKING"


def _resources(folder: Path) -> list[str]:
    """The hashes of a package's templates and tables."""
    files = (file for file in sorted(folder.rglob("[!.]*")) if file.is_file())
    return [_sha256(file) for file in files if not file.suffix.startswith(".py")]


def _sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _version(library: str) -> str | None:
    found = next(iter(metadata.distributions(name=library)), None)
    return found.version.partition("+")[0] if found else None  # any build, for CPU or GPU

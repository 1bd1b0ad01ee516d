import ast
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import newkind
from newkind.params.file import load_params

PACKAGE = Path(newkind.__file__).parent
ROOT = Path(__file__).parent.parent
LAYERS = [
    {"cli"},
    {"review"},
    {"stages"},
    {"project"},
    {"inference"},
    {"studies", "report"},
    {"datasets"},
    {"backbones"},
    {"discovery"},
    {"learning"},
    {"evaluation"},
    {"numerics"},
    {"params"},
    {"storage"},
    {"arrays"},
    {"errors"},
]


def packages_imported(file):
    """Those of newkind, under any form of import."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "newkind")


def test_imports_run_one_way():
    level = {name: number for number, names in enumerate(LAYERS) for name in names}
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        home = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for used in packages_imported(file):
            assert used == home or level[used] > level[home], f"{file} imports newkind.{used}"


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import newkind.cli.commands", {"numpy", "pydantic"}),
        (
            "import newkind.learning, newkind.discovery, newkind.evaluation, newkind.backbones",
            {"torch", "timm", "open_clip", "dvc"},
        ),
    ],
)
def test_heavy_libraries_load_late(code, absent):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    assert absent.isdisjoint(subprocess.check_output(command, text=True).split())


def test_the_checkout_is_a_project_like_any_other():
    ours, theirs = map(YAML(typ="safe").load, (ROOT / "dvc.yaml", PACKAGE / "template/dvc.yaml.in"))
    del ours["stages"]["check"]["deps"], theirs["stages"]["check"]["always_changed"]
    assert ours == theirs
    assert not list(PACKAGE.rglob("dvc.yaml"))
    assert load_params(ROOT / "params.yaml").chain

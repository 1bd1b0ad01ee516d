"""What the papers fix and print: their benchmarks' protocols, and their figures."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML


def read_presets() -> dict[str, dict[str, Any]]:
    """Each benchmark's files and, for images, its views and protocol."""
    return _read("presets.yaml")


def quoted(preset: str | None, study: str) -> dict[str, list[float]]:
    """The rows that the papers print for this benchmark and study."""
    return _read("papers.yaml").get(preset, {}).get(study, {})


def _read(name: str) -> Any:
    return YAML(typ="safe").load(Path(__file__).with_name(name))

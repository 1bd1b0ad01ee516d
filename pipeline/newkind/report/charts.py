"""The numbers behind the page's charts, scaled to a plot area of 100 by 100."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

BINS = 30
MOST_TICKS = 8


class Chart(NamedTuple):
    series: dict[str, list[tuple[float, float]]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marker: float | None = None  # a vertical rule


def lines(series: Mapping[str, Sequence[float]], labels: Sequence[str], unit: str = "") -> Chart:
    """Each series against its position, with `labels` along the bottom."""
    values = np.concatenate([np.asarray(s, float) for s in series.values()])
    low, high = values.min(), values.max()
    if unit == "%":
        low, high = max(0, 10 * np.ceil(low / 10) - 10), min(100, 10 * np.floor(high / 10) + 10)
    x = np.linspace(4, 96, len(labels)) if len(labels) > 1 else np.array([50.0])
    every = -(-len(labels) // MOST_TICKS)
    return Chart(
        {name: _points(x[: len(s)], _scaled(s, low, high)) for name, s in series.items()},
        list(zip(x.round(2).tolist(), labels, strict=True))[::every],
        _ticks(low, high, unit),
    )


def histograms(series: Mapping[str, np.ndarray], marker: float) -> Chart:
    """Outlines of each series' distribution, as shares of that series."""
    values = np.concatenate(list(series.values()))
    low, high = np.quantile(values, [0.002, 0.998])  # a few outliers would squash the rest
    edges = np.histogram_bin_edges([low, high], BINS)
    low, high = edges[0], edges[-1]
    shares = {
        n: 100 * np.histogram(s.clip(low, high), edges)[0] / len(s) for n, s in series.items()
    }
    top = 2 * np.ceil(max(share.max() for share in shares.values()) / 2)
    x = np.repeat(_scaled(edges, low, high), 2)
    return Chart(
        {n: _points(x, _scaled([0, *np.repeat(s, 2), 0], 0, top)) for n, s in shares.items()},
        _ticks(low, high),
        _ticks(0, top, "%"),
        float(_scaled([marker], low, high)[0]) if low <= marker <= high else None,
    )


def _scaled(values: Sequence[float] | np.ndarray, low: float, high: float) -> np.ndarray:
    return 100 * (np.asarray(values, float) - low) / ((high - low) or 1)


def _points(x: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
    return list(zip(x.round(2).tolist(), y.round(2).tolist(), strict=True))


def _ticks(low: float, high: float, unit: str = "") -> list[tuple[float, str]]:
    return [(at, f"{low + (high - low) * at / 100:.3g}{unit}") for at in (0, 50, 100)]

"""Views from a network's inner layers, which keep the fine detail that its last layer forgets.

A network gives its own vectors and then, if it has inner layers, each one's (images, 5, channels)
pooled features: the mean of the whole frame, then those of its four quarters.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from newkind.params.extraction import Backbone

CELLS = {1: (0, 1), 2: (1, 5)}  # where each `grid` starts and stops among the five


def pooling(rows: int, columns: int, skipped: int = 0) -> np.ndarray:
    """The (5, skipped + rows * columns) weights that pool a feature map or a list of tokens.

    `skipped` counts the tokens before the patches. Halves of an odd side share its middle.
    """
    down, across = ([slice((side + 1) // 2), slice(side // 2, None)] for side in (rows, columns))
    weights = np.zeros((5, rows, columns), np.float32)
    windows = [(slice(None), slice(None)), *product(down, across)]
    for cell, window in zip(weights, windows, strict=True):
        cell[window] = 1 / cell[window].size
    return np.pad(weights.reshape(5, -1), [(0, 0), (skipped, 0)])


def view_of(outputs: Sequence[np.ndarray], backbone: Backbone) -> np.ndarray:
    """The (images, dimensions) vectors that a catalogue entry names among a network's outputs."""
    if not backbone.layers:
        return outputs[0]
    cells = slice(*CELLS[backbone.grid])
    return np.hstack([outputs[n][:, cells].reshape(len(outputs[n]), -1) for n in backbone.layers])

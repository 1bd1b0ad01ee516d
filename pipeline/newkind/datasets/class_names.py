"""Spotting class names that are probably one class, spelt in two ways."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from newkind.storage.sheets import heading


def near_duplicates(names: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs that differ by punctuation, accents, a plural or a slip, but not by a number."""
    pairs = []
    seen: dict[tuple[str, ...], dict[str, str]] = {}
    for name in sorted(set(names)):
        key = heading(unicodedata.normalize("NFKD", name)).removesuffix("s")
        peers = seen.setdefault(tuple(re.findall(r"\d+", name)), {})
        if len(key) > 1:
            pairs += [(peers[close], name) for close in get_close_matches(key, peers, cutoff=0.9)]
            peers[key] = name
    return pairs

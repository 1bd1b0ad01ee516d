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
            one_slip = max(0.85, (len(key) - 1.01) / len(key))  # short words differ by one anyway
            pairs += [(peers[near], name) for near in get_close_matches(key, peers, 3, one_slip)]
            peers[key] = name
    return pairs

"""Class names: which are allowed, and which are probably one class spelt in two ways."""

import re
import shlex
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

from newkind.datasets.vocabulary import check_class_name
from newkind.errors import NewkindError
from newkind.storage.sheets import cell_fault, heading, tidy


def class_name(typed: str) -> str:
    """A name as it is kept, tidied. One that a label file could not hold is refused."""
    name = tidy(typed)
    check_class_name(name)
    if cell_fault(name):
        raise NewkindError(
            f"{name!r} cannot name a class, as a spreadsheet would misread it. Choose another."
        )
    return name


def check_spelling(labels: Iterable[str]) -> None:
    """Refuse `Cat` beside `cat`, which may be one class or two. Single letters are two."""
    spelling: dict[str, str] = {}
    for label in dict.fromkeys(labels):
        if len(label) > 1 and spelling.setdefault(label.casefold(), label) != label:
            raise NewkindError(
                f"The labels {spelling[label.casefold()]!r} and {label!r} differ only in letter "
                "case. Spell them alike if they are one class, or give them different names."
            )


def near_duplicates(names: Iterable[str], others: Iterable[str] = ()) -> list[tuple[str, str]]:
    """Pairs that differ by punctuation, accents, a plural or a slip, but not by a number.

    The second of each pair is one of `names`; the first is another, or one of `others`.

    >>> near_duplicates(["elephants", "fox"], ["elephant", "zebra"])
    [('elephant', 'elephants')]
    """
    pairs, earlier = [], dict.fromkeys(others)
    seen: dict[tuple[str, ...], dict[str, str]] = {}
    for name in [*earlier, *sorted(set(names) - set(earlier))]:
        key = heading(unicodedata.normalize("NFKD", name)).removesuffix("s")
        peers = seen.setdefault(tuple(re.findall(r"\d+", name)), {})
        if len(key) > 1:
            one_slip = max(0.85, (len(key) - 1.01) / len(key))  # short words differ by one anyway
            if name not in earlier:
                pairs += [(peers[k], name) for k in get_close_matches(key, peers, 3, one_slip)]
            peers[key] = name
    return pairs


def questions(names: Iterable[str], classes: Iterable[str]) -> list[str]:
    """What to ask of those `names` that are new, and nearly another or one of `classes`."""
    return [
        f"Is {new!r} the same class as {old!r}? If so, run: "
        + shlex.join(["newkind", "rename-class", new, old])
        for old, new in near_duplicates(names, classes)
    ]

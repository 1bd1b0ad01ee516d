"""The one error that users are meant to read, and the phrases that messages share."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class NewkindError(ValueError):
    """Bad input. The message names the cause and the remedy, so the commands show no traceback.

    Examples
    --------
    >>> from newkind import IncrementalClassifier
    >>> try:
    ...     IncrementalClassifier(method="kpca").fit([[0], [9]], ["cat", "dog"])
    ... except NewkindError as error:
    ...     print(error)
    The parameter method is 'kpca'. Did you mean 'kppca'?
    """


def did_you_mean(name: object, choices: Iterable[str]) -> str:
    """The remedy for a name that is not among `choices`, as a sentence."""
    choices = list(choices)
    close = get_close_matches(str(name), choices, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from: {', '.join(choices)}."


def some(names: Sequence[str], most: int = 20) -> str:
    """The names as a list in a sentence, cut short if they are many."""
    *first, last = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str) -> str:
    """`1 class`, `2,000 classes`."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"

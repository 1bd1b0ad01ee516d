"""Matching what is passed to a classifier with what it expects."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from newkind.arrays import as_views, named_views
from newkind.errors import NewkindError


def supported(method: Callable[..., Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """Keep the keywords that a method takes, since a user's own classifier need not take all.

    Parameters
    ----------
    method : callable
        One with `**keywords` takes all.
    keywords : dict
        What the caller has to offer.

    Returns
    -------
    dict

    Examples
    --------
    >>> supported(lambda views, y, groups=None: None, {"ids": [1], "groups": [2]})
    {'groups': [2]}
    """
    parameters = signature(method).parameters
    takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return {name: value for name, value in keywords.items() if takes_all or name in parameters}


def check_same_kind(known: list[Any], given: list[Any]) -> None:
    """Refuse 7 beside "7", which would be taken for two classes."""
    if len({isinstance(name, str) for name in [*known, *given]}) > 1:
        raise NewkindError(
            f"Earlier classes look like {known[0]!r} and these labels like {given[0]!r}."
            " Use integers throughout, or strings throughout."
        )


def column_names(views: Any) -> dict[str, list[str]]:
    """The headings of those views that are data frames with text for all of them."""
    headings = {
        name: list(getattr(view, "columns", [])) for name, view in named_views(views).items()
    }
    return {view: names for view, names in headings.items() if set(map(type, names)) == {str}}


def in_learnt_order(
    views: Any, widths: dict[str, int], headings: dict[str, list[str]]
) -> dict[str, Any]:
    """Views and columns in the first session's order: by name if they have names."""
    given = named_views(views)
    if not isinstance(views, Mapping) and len(given) == len(widths):
        given = dict(zip(widths, given.values(), strict=True))
    if set(given) != set(widths):
        raise NewkindError(
            f"The classifier was learnt on the views {list(widths)}, but was given {list(given)}. "
            "Pass the same views."
        )
    for name, own in column_names(given).items():
        wanted = headings.get(name, own)
        if odd := set(own) ^ set(wanted):
            raise NewkindError(
                f"The column {min(odd)!r} of view {name!r} is only here, or only in the first "
                "session. Use the same columns throughout."
            )
        if own != wanted:
            given[name] = given[name][wanted]
    given = as_views({name: given[name] for name in widths})
    for name, width in widths.items():
        if given[name].shape[1] != width:
            raise NewkindError(
                f"View {name!r} has {given[name].shape[1]} columns, but had {width} in the "
                "first session. Use the same backbone or columns throughout."
            )
    return given

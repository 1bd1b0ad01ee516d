"""Renaming, merging and removing classes, in every session that has them.

A session of photos or tables keeps the change under `rename` in params.yaml, so that the user's
files stay as they are. A file of decisions is rewritten.
"""

from collections.abc import Iterable

from newkind.datasets.class_names import class_name, near_duplicates, questions
from newkind.datasets.decisions import DISMISS, LABEL, NOT, read_decisions, write_decisions
from newkind.errors import NewkindError, did_you_mean
from newkind.params.file import editing_params, load_params, set_entry
from newkind.params.sessions import Session
from newkind.project.data.inputs import given_labels_of
from newkind.storage.sheets import tidy


def rename_class(old: str, new: str) -> str:
    """Rename a class, or merge it into `new` if that exists. Return what was done, in words.

    Parameters
    ----------
    old : str
        The class's present name.
    new : str
        Its new name, or that of the class to merge it into.

    Examples
    --------
    >>> rename_class("foxes", "fox")  # doctest: +SKIP
    "Merged 'foxes' into 'fox', in the session week-2."
    """
    old, new = tidy(old), class_name(new)
    if old == new:
        raise NewkindError(f"The class is already named {new!r}. Give another name.")
    others, sessions = _change(old, new)
    done = f"Merged {old!r} into {new!r}" if new in others else f"Renamed {old!r} to {new!r}"
    return "\n".join([f"{done}, in {sessions}.", *questions([new], others)])


def remove_class(name: str) -> str:
    """Forget a class and dismiss the images labelled with it. Return what was done, in words.

    Parameters
    ----------
    name : str
        The class. Its images are neither learnt from nor offered as a new class again.
    """
    _, sessions = _change(tidy(name), None)
    return f"Removed the class {tidy(name)!r} from {sessions}. Its photos are set aside, untouched."


def question_name(name: str, classes: Iterable[str]) -> str | None:
    """The one of `classes` that a new `name` probably means, or None.

    >>> question_name("Elephants", ["elephant", "zebra"])
    'elephant'
    """
    return next((near for near, _ in near_duplicates([tidy(name)], classes)), None)


def _change(old: str, new: str | None) -> tuple[set[str], str]:
    """The other classes, and the sessions that changed. Run again, it completes a killed run."""
    with editing_params() as document:
        params = load_params()
        given = {name: given_labels_of(params, name) for name in params.chain}
        names = (params.sessions[name].rename.get(x, x) for name in given for x in given[name])
        classes = {*filter(None, names), *params.learn.classes}
        if old not in classes:
            raise NewkindError(f"There is no class {old!r}. {did_you_mean(old, sorted(classes))}")
        others, changed = classes - {old}, []
        for other in others if new and len(new) > 1 else ():
            if other != new and other.casefold() == str(new).casefold():
                raise NewkindError(
                    f"{new!r} differs only in letter case from the class {other!r}. "
                    "Spell it alike to merge them, or choose another name."
                )
        for name, session in params.sessions.items():
            entry = document["sessions"][name]
            set_entry(entry, "refit", _renamed(map(str, session.refit), old, new))
            if session.is_accepted:
                _rewrite(session, old, new, merging=new in others)
            labels = [label for label in given[name] if session.rename.get(label, label) == old]
            if labels and not session.is_accepted:
                rename = session.rename | dict.fromkeys(sorted(labels), new)
                set_entry(
                    entry, "rename", {label: to for label, to in rename.items() if label != to}
                )
            changed += [name] if labels else []
        set_entry(document["learn"], "classes", _renamed(params.learn.classes, old, new))
    sessions = f"the session{'s' * (len(changed) > 1)} {', '.join(changed)}"
    return others, sessions if changed else "`learn.classes`"


def _rewrite(session: Session, old: str, new: str | None, merging: bool) -> None:
    before = read_decisions(session.labels)
    rows = before
    if merging or new is None:  # an image that is not of one may still be of the two together
        rows = rows[~((rows.action == NOT) & rows.label.isin([old, new]))]
    named = rows.label == old
    rows = rows.assign(label=rows.label.mask(named, new or ""))
    if new is None:
        rows = rows.assign(action=rows.action.mask(named & (rows.action == LABEL), DISMISS))
    if not rows.equals(before):
        write_decisions(session.labels, rows)


def _renamed(names: Iterable[str], old: str, new: str | None) -> list[str]:
    return list(filter(None, dict.fromkeys(new if name == old else name for name in names)))

"""The `sessions` and `index` sections: what each session holds, and the order of learning."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from pydantic import Field, NonNegativeInt, PositiveInt

from newkind.errors import NewkindError, did_you_mean
from newkind.params.base import Section

INIT = "init"  # what the first session comes after
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")  # safe in stage names, file names and commands


class Session(Section):
    after: str
    data: Path  # a folder of images, a table, or a file of a person's decisions
    labels: Path  # a label file, or `data` again where that holds the labels itself
    part: NonNegativeInt | None = None  # which session of the protocol, for a benchmark
    refit: tuple[str | int, ...] = ()
    listed_only: bool = False  # only the images that `labels` names, by their paths from `data`
    rename: dict[str, str | None] = Field(default_factory=dict)  # by label; None removes a class
    archived: bool = False  # read from data/archive, in place of `data` and `labels`

    @property
    def is_accepted(self) -> bool:
        return self.data.suffix.lower() == ".csv"

    @property
    def label_file(self) -> Path | None:
        return None if self.labels == self.data else self.labels


class Indexing(Section):
    test_share: float = Field(default=0.2, ge=0, le=0.5)
    min_labels: PositiveInt = 10  # a class with fewer gives none to the test split
    max_unreadable: float = Field(default=0.1, ge=0, le=1)
    crops: int = Field(default=0, ge=0, le=100)
    few_shot: NonNegativeInt = 10  # labels per class, on average, up to which crops are added

    def crops_for(self, labels: Collection[str]) -> int:
        """Decided for a whole session, so that moving a label between classes embeds nothing."""
        return self.crops if len(labels) <= self.few_shot * len(set(labels)) else 0


def check_name(name: object, kind: str) -> None:
    if not isinstance(name, str) or not NAME.fullmatch(name) or name.lower() == INIT:
        raise NewkindError(
            f"{str(name)!r} cannot name a {kind}. Start with a letter, go on with letters, digits, "
            f"- and _, and avoid true, false, null and {INIT}; for example: day-2025-01-31."
        )


def chain(sessions: Mapping[str, Session]) -> list[str]:
    """The session names from first to last."""
    if len({name.lower() for name in sessions}) < len(sessions):
        raise NewkindError("Two session names differ only in letter case. Rename one.")
    following: dict[str, str] = {}
    for name, session in sessions.items():
        if session.after != INIT and session.after not in sessions:
            raise NewkindError(
                f"Session {name!r} comes after {session.after!r}, which is not a session. "
                + did_you_mean(
                    session.after, [INIT, *(other for other in sessions if other != name)]
                )
            )
        if following.setdefault(session.after, name) != name:
            raise NewkindError(
                f"Sessions {following[session.after]!r} and {name!r} both come after "
                f"{session.after!r}. Put one of them after the other."
            )
    order = [INIT]
    while order[-1] in following:
        order.append(following[order[-1]])
    if unreached := [name for name in sessions if name not in order]:
        raise NewkindError(
            f"Sessions {', '.join(unreached)} follow each other in a circle. "
            f"Set the first one's `after` to {order[-1]!r}."
        )
    return order[1:]

"""Numbers and advice in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from newkind.errors import counted, some

WEAK = 80  # percent labelled rightly, below which a class is worth more labels
FEWEST_TESTED = 5


class Step(NamedTuple):
    """The one thing most worth doing next."""

    advice: str
    command: str
    section: str = ""  # of the page, where there is more to see


def percent(share: float) -> str:
    """A whole percentage that says 0 or 100 only when that is exact."""
    return "<1%" if 0 < share < 0.5 else ">99%" if 99.5 <= share < 100 else f"{share:.0f}%"


def next_step(
    details: Mapping[str, Any], counts: Mapping[str, Any], classes: Sequence[Mapping[str, Any]]
) -> Step:
    """Wrong labels come first, then new classes, then what cannot be judged, then what is weak."""
    review = "newkind review"
    more = review if counts["pool"] else "newkind add-session NAME FOLDER"
    if not counts["labelled"]:
        task = "Name the clusters, or label" if counts["clusters"] else "Label"
        return Step(f"{task} a few examples of each class.", review, "clusters")
    if counts["suspects"]:
        advice = f"Check {counted(counts['suspects'], 'label')} that may be wrong."
        return Step(advice, review, "suspects")
    if counts["clusters"]:
        found = counted(counts["clusters"], "cluster")
        return Step(f"Look at {found} of unknowns, and name any new class.", review, "clusters")
    if details["untested"]:
        names = some(details["untested"], 3)
        return Step(f"Label more of {names}, from another day or place.", more, "classes")
    if details["sources"].get("cluster") and "spot_check" not in details and counts["pool"]:
        return Step("Make a spot check, for a figure that no cluster flatters.", review)
    weak = [c["name"] for c in classes if c["tested"] >= FEWEST_TESTED and c["recall"] < WEAK]
    if weak:
        return Step(f"Label more of {some(weak, 3)}, where it does worst.", more, "classes")
    return Step("Use the classifier on new images.", "newkind predict FOLDER --out answers.csv")

"""Keeping `frame.trim` in step with the banners on a project's photos."""

from typing import Any

from newkind.backbones.borders import find_borders
from newkind.datasets.listing import image_paths
from newkind.params.extraction import Frame
from newkind.params.file import one_line
from newkind.params.sessions import Session


def trim_borders(document: Any, frame: Frame, session: Session) -> list[str]:
    """Look for borders on the photos of a session that is about to be added, and say what they are.

    A first session's borders are trimmed in `document`. A later one's are only reported, since
    trimming them would embed every earlier photo again, and archived ones cannot be.
    """
    found = find_borders(image_paths(session))
    if not (borders := {side: share for side, share in found if share > getattr(frame.trim, side)}):
        return []
    trim = frame.trim.model_dump(exclude_defaults=True) | borders
    places = " and ".join(f"the {side} {share:.0%}" for side, share in borders.items())
    seen = f"These photos have a fixed border, such as a camera's banner, in {places} of the frame."
    if document["sessions"]:
        setting = ", ".join(f"{side}: {share}" for side, share in trim.items())
        return [
            f"{seen} The model may learn it. To cut it off, set `trim: {{{setting}}}` under "
            "`frame` in params.yaml. All photos are then embedded again."
        ]
    document.setdefault("frame", one_line({}))["trim"] = one_line(trim)
    return [f"{seen} It will be cut off every image: see `frame.trim` in params.yaml."]

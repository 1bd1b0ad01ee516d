"""The first stage: refuse a bad params.yaml before any long work."""

from newkind.backbones import Embedder
from newkind.datasets.listing import is_table
from newkind.errors import NewkindError
from newkind.params.schema import Params
from newkind.stages.estimators import new_classifier, new_discoverer
from newkind.stages.workspace import link_code, remove_stale_features
from newkind.storage import layout


def require_sessions(params: Params) -> None:
    if not params.sessions:
        raise NewkindError("There is no session yet. Add one: newkind add-session NAME FOLDER")


def validate(params: Params) -> None:
    require_sessions(params)
    new_classifier(params)
    new_discoverer(params)
    if params.datasets or any(
        s.data.is_dir() and not is_table(s) for s in params.sessions.values()
    ):
        for view in params.views:
            Embedder(params.backbone(view), params.extract).check()


def run(params: Params) -> None:
    link_code()
    validate(params)
    remove_stale_features(params)
    # Only a notice: DVC stops at a missing folder by itself, unless told to allow it.
    own = (s for s in params.sessions.values() if not s.labels.is_relative_to(layout.DATASETS))
    if notice := next((session.absence for session in own if session.absence), None):
        print(notice)
    layout.CHECKED.write_text("checked\n")  # DVC warns of an empty file

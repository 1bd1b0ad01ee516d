"""Refusing a bad params.yaml before any long work."""

from newkind.backbones import Embedder
from newkind.datasets.listing import is_table
from newkind.errors import NewkindError
from newkind.params.schema import Params
from newkind.project.editing.archive import check_archives
from newkind.project.estimators.classifier import new_classifier
from newkind.project.estimators.discoverer import new_discoverer


def validate(params: Params) -> None:
    """Refuse parameters that an estimator or a backbone would refuse later."""
    params.require_sessions()
    if all(session.is_accepted for session in params.sessions.values()):
        raise NewkindError("The sessions hold decisions but no photos. Add a session of photos.")
    if params.learn.classes and not any(params.entry(view).has_text for view in params.views):
        raise NewkindError(
            "`learn.classes` are guessed through CLIP, and no view is a CLIP model. "
            "Add clip-vit-b32 to `views`, or remove `learn.classes`."
        )
    new_classifier(params)
    new_discoverer(params)
    check_archives(params)
    if params.datasets or any(
        s.data.is_dir() and not (s.listed_only or s.archived or is_table(s))
        for s in params.sessions.values()
    ):
        for view in params.views:
            Embedder(params.backbone(view), params.extract).check()

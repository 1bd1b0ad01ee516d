"""Add one session to its parent's snapshot."""

from newkind.backbones.loading.weights import checksum
from newkind.errors import counted
from newkind.learning import supported
from newkind.params.schema import Params
from newkind.project.estimators.lessons import learn_session
from newkind.storage import layout
from newkind.storage.snapshot import write_snapshot


def run(params: Params, name: str) -> None:
    """Write the snapshot of the session `name`."""
    model, parent = learn_session(params, name), params.session(name).after
    origin = {
        "session": name,
        "parent": {"session": parent, "sha256": checksum([layout.snapshot(parent)])},
    }
    if model is None:
        # It still has to change with the vectors, so that the sessions after it run again.
        origin["features"] = checksum([layout.features(name, view) for view in params.views])
        write_snapshot(layout.snapshot(name), {"metadata": origin}, {})
        print(f"{name}: no class yet")
        return
    model.metadata_ |= origin
    model.save(layout.snapshot(name), **supported(model.save, {"vectors": False}))

    print(f"{name}: {counted(len(model.classes_), 'class')}")
    if guessed := model.metadata_.get("guessed"):
        print(f"  guessed from their names, until they have labels: {', '.join(guessed)}")
    if absent := sorted(set(params.learn.classes) - set(model.classes_)):
        print(f"  no image fits these names best, so they need labels: {', '.join(absent)}")
    for label, count in model.unused_labels_.items():
        print(f"  {count} labels of the frozen class {label!r} went unused; list it under `refit`")

"""Write one view of one session's samples."""

from newkind.params.schema import Params
from newkind.project.data.vectors import write_view
from newkind.storage import layout
from newkind.storage.manifests import read_manifest


def run(params: Params, session: str, view: str) -> None:
    samples = read_manifest(layout.samples(session))
    done = write_view(params, session, view, samples, layout.features(session, view))
    print(f"{session}, {view}: {done}")

"""One small file for each stage, which changes whenever the stage's result could.

dvc.yaml depends on these in place of photos, weights and code. So it names no file of ours, DVC
never adds a photo to git, and it follows what DVC cannot, such as linked folders.
"""

from collections.abc import Iterable
from pathlib import Path

from newkind.backbones.loading.weights import local_files
from newkind.datasets.listing import is_table
from newkind.params.schema import Params, TableView
from newkind.project.checks.code import StageCode
from newkind.project.data.hashes import digest_of
from newkind.project.data.inputs import Inputs
from newkind.storage import layout

WHOLE_STAGES = ("init", "prepare", "index", "learn", "discover", "evaluate", "report", "study")


def fingerprints(params: Params, inputs: Inputs, sessions: Iterable[str]) -> dict[Path, str]:
    """The content of each fingerprint file, by its path.

    Parameters
    ----------
    params : Params
        The project's parameters.
    inputs : Inputs
        The hashes of the user's files.
    sessions : iterable of str
        The sessions whose files are here. The others get no `scan` or `extract` fingerprint.
    """
    stages = (*WHOLE_STAGES, "scan", "extract")
    code = dict(zip(stages, map(StageCode(params).fingerprint, stages), strict=True))

    def files(*paths: Path | None) -> list[str]:
        return [inputs.hashes(path).digest for path in paths if path]

    # A project may have no `frame`, so dvc.yaml cannot name it.
    protocol, frame = params.protocol, params.frame
    shots = files(protocol.shot_lists if protocol else None)
    result = {stage: code[stage] for stage in WHOLE_STAGES}
    result["study"] = digest_of(code["study"], shots, frame)
    for name in sessions:
        session, data = params.sessions[name], inputs.data(name)
        source = session.model_dump(include={"data", "labels", "part", "listed_only"})
        labels = (
            [] if session.archived else files(session.label_file, layout.corrected_photos(name))
        )
        cut = [] if session.part is None else [protocol, shots]
        result[f"scan/{name}"] = digest_of(code["scan"], source, data.digest, labels, cut)
        # The manifest of samples covers an image's pixels, but not a table's headings.
        vectors = data.digest if session.archived or is_table(session) else ""
        for view in params.views:
            entry = params.entry(view)
            weights = [] if isinstance(entry, TableView) else files(*local_files(entry))
            result[f"extract/{name}/{view}"] = digest_of(code["extract"], weights, vectors, frame)
    return {layout.FINGERPRINTS / f"{key}.txt": f"{value}\n" for key, value in result.items()}

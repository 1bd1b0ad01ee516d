"""One small file for each stage, which changes whenever the stage's result could.

dvc.yaml depends on these in place of photos, weights and code. So it names no file of ours, DVC
never adds a photo to git, and it follows what DVC cannot, such as linked folders.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from newkind.backbones import local_files
from newkind.datasets.readers.folders import is_image
from newkind.params.schema import Params, TableView
from newkind.project.code import code_fingerprint
from newkind.project.hashes import FileHashes, digest_of
from newkind.storage import layout

WHOLE_STAGES = ("init", "prepare", "learn", "discover", "evaluate", "report", "study")


def fingerprints(params: Params, sessions: Iterable[str]) -> dict[Path, str]:
    """The content of each fingerprint file, for the stages of `sessions` and all the others."""
    code = {stage: code_fingerprint(stage, params) for stage in (*WHOLE_STAGES, "index", "extract")}
    hashes = cache(FileHashes)

    def files(*paths: Path | None) -> list[str]:
        # A built-in dataset is written later, and has its own fingerprint under data/prepared.
        own = (p for p in paths if p and p.exists() and not p.is_relative_to(layout.DATASETS))
        return [hashes(path).digest for path in own]

    shots = files(params.protocol.shot_lists if params.protocol else None)
    result = {stage: code[stage] for stage in WHOLE_STAGES}
    result["study"] = digest_of(code["study"], shots)
    for name in sessions:
        session = params.sessions[name]
        data = files(session.data)
        result[f"index/{name}"] = digest_of(code["index"], data, files(session.label_file), shots)
        # The manifest of samples covers an image's pixels, but not a table's headings.
        table = data if data and not any(map(is_image, hashes(session.data).by_file)) else []
        for view in params.views:
            entry = params.entry(view)
            weights = [] if isinstance(entry, TableView) else files(*local_files(entry))
            result[f"extract/{name}/{view}"] = digest_of(code["extract"], weights, table)
    return {layout.FINGERPRINTS / f"{key}.txt": f"{value}\n" for key, value in result.items()}

"""Fine-tuning a backbone on the first session, as a new entry of the catalogue."""

from contextlib import chdir
from copy import deepcopy
from pathlib import Path

from newkind.backbones import Request
from newkind.datasets.index import index_session
from newkind.errors import NewkindError
from newkind.params.extraction import FOLDER, OF_THE_VIEW
from newkind.params.file import editing_params, load_params, one_line
from newkind.params.sessions import check_name
from newkind.project.root import project_root
from newkind.storage import layout
from newkind.storage.atomic import replacing_folder
from newkind.storage.manifests import LABELLED, empty_ledger


def finetune_view(view: str, name: str, epochs: int, rate: float | None) -> str:
    """Tune the backbone `view`, add the result as the entry `name`, and say how to use it."""
    with chdir(project_root()):
        params = load_params()
        params.require_sessions()
        backbone, folder = params.backbone(view), layout.WEIGHTS / name
        check_name(name, "backbone")
        if name in params.backbones or folder.exists():
            raise NewkindError(f"The name {name!r} is taken. Choose another with --name.")
        first = params.sessions[params.chain[0]]
        ledger = index_session(first, params.protocol, params.index, empty_ledger()).ledger
        labelled = ledger[ledger.role == LABELLED]
        if labelled.label.nunique() < 2 or (labelled.row != "").any():
            raise NewkindError(
                "Fine-tuning needs images of two or more classes in the first session."
            )

        from newkind.backbones.finetuning import finetune

        images = [Request(row.id, Path(row.path)) for row in labelled.itertuples()]
        with replacing_folder(folder) as scratch:
            codes = labelled.label.factorize()[0]
            finetune(backbone, images, codes, scratch, epochs, rate, params.extract.device)
        with editing_params() as document:
            kept, old = {"library", "size", *OF_THE_VIEW}, document["backbones"][view]
            entry = {key: deepcopy(value) for key, value in old.items() if key in kept}
            document["backbones"][name] = one_line(entry | {"model": FOLDER + folder.as_posix()})
    return f"Added the backbone {name}. List it under `views`; to share it, run: dvc add {folder}"

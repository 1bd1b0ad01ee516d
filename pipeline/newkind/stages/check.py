"""The first stage: refuse a bad params.yaml or missing photos, and fingerprint the other stages."""

import psutil

from newkind.errors import NewkindError
from newkind.params.file import PARAMS
from newkind.params.schema import Params
from newkind.project.checks.fingerprints import fingerprints
from newkind.project.checks.validation import validate
from newkind.project.checks.workspace import link_inputs, remove_stale_outputs, watch_own_inputs
from newkind.project.data.hashes import digest_of
from newkind.project.data.inputs import Inputs
from newkind.storage import layout


def run(params: Params) -> None:
    """Write data/fingerprints, or stop the run with advice."""
    link_inputs(params)
    watch_own_inputs(params)
    inputs = Inputs(params)
    absent = {name: advice for name in params.chain if (advice := inputs.missing(name))}
    if absent and not _missing_is_allowed():
        raise NewkindError(next(iter(absent.values())))

    # Under --allow-missing, DVC skips the stages whose fingerprint is left out.
    files = fingerprints(params, inputs, [name for name in params.chain if name not in absent])
    validated = layout.SCRATCH / "validated"
    state = digest_of(PARAMS.read_text(), list(files.values()))
    if not validated.exists() or validated.read_text() != state:
        validate(params)
    remove_stale_outputs(params)
    notice = "Each built-in dataset leaves its fingerprint here.\n"  # DVC warns of an empty folder
    for path, text in (files | {layout.PREPARED / "README": notice, validated: state}).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, newline="\n")


def _missing_is_allowed() -> bool:
    """Whether DVC was run with --allow-missing, of which it tells its stages nothing."""
    # A forked worker descends from the run's first stage, which is this one, and so from DVC.
    commands = (parent.as_dict(["cmdline"])["cmdline"] for parent in psutil.Process().parents())
    return any("--allow-missing" in (command or ()) for command in commands)

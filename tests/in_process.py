"""The pipeline's stages run in this process, without DVC. The benchmarks use it too."""

from importlib import import_module

from newkind.params.file import load_params

STAGES = ("scan", "index", "extract", "learn", "discover", "evaluate", "report")


def run_stages(last="report"):
    """Run the stages up to `last` on the project in the working directory."""
    params, wanted = load_params(), STAGES[: STAGES.index(last) + 1]
    steps = []
    for session in params.chain:
        extracts = [("extract", session, view) for view in params.views]
        steps += [("scan", session), ("index", session), *extracts, ("learn", session)]
    for stage, *keys in [("init",), *steps, ("discover",), ("evaluate",), ("report",)]:
        if stage in ("init", *wanted):
            import_module(f"newkind.stages.{stage}").run(params, *keys)

"""The `newkind` command: it parses arguments and prints. `commands` lists what it can do."""

import os
import sys

from newkind.errors import NewkindError


def main() -> None:
    """Run the command that `sys.argv` names, and turn a refusal into a message and exit code 1."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    if len(sys.argv) > 2 and sys.argv[1] == "stage":
        from newkind.stages.forkserver import continue_in_worker

        continue_in_worker(["newkind.cli.commands", f"newkind.stages.{sys.argv[2]}"])
    from newkind.cli.commands import app

    try:
        app()
    except NewkindError as error:
        raise SystemExit(f"Error: {error}") from None
    except OSError as error:
        raise SystemExit(f"Error: {error}. Put that right, then run the command again.") from None

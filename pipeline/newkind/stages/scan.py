"""List a session's samples. No later stage but `extract` reads the user's files."""

from newkind.datasets.listing import write_listing
from newkind.params.schema import Params
from newkind.project.data.inputs import scan
from newkind.storage import layout


def run(params: Params, name: str) -> None:
    write_listing(layout.listing(name), scan(params, name))

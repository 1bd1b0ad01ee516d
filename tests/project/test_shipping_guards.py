from pathlib import Path

import pytest

from newkind.errors import NewkindError
from newkind.project.editing.sessions import add_session
from newkind.project.shipping import check_output


def test_no_output_may_replace_an_archive_a_decision_or_a_view(photos):
    Path("table").mkdir()
    Path("table/size.csv").write_text("id,height\na,1.5\nb,2.5\n")
    Path("table/labels.csv").write_text("id,label\na,fox\nb,hare\n")
    add_session("table", Path("table"))
    taken = ["data/archive/a/v.h5", "data/accepted/r.csv", "table/size.csv", "table/new.csv"]
    for out in map(Path, taken):
        with pytest.raises(NewkindError, match="one of the project's inputs"):
            check_output(out, (".csv", ".h5"))
    assert check_output(Path("answers.csv"), (".csv",)).is_absolute()

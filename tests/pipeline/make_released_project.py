"""Makes released-0.1.0.tar.gz, for test_upgrade.py. Run it with newkind 0.1.0 installed."""

import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

from PIL import Image
from projects import Project, write_table
from sklearn.datasets import load_digits

KEPT = ("data", "features", "photos", "dvc.*", "params.yaml", ".gitignore", ".dvcignore")

with tempfile.TemporaryDirectory() as folder:
    project = Project.new(Path(folder, "project"), Path(folder, "cache"))
    digits = load_digits()
    for digit, place in {0: "zero", 1: "one", 4: "unlabelled", 3: "unlabelled"}.items():
        (project / "photos/first" / place).mkdir(parents=True, exist_ok=True)
        for number, pixels in enumerate(digits.images[digits.target == digit][:12]):
            image = Image.fromarray((pixels * 15).astype("uint8")).resize((32, 32))
            image.save(project / f"photos/first/{place}/{digit}-{number}.jpg")
    project.run("newkind", "add-session", "first", "photos/first")
    project.set("views", ["resnet18"])
    project.set("discover.n_clusters", 2)
    project.repro()

    project.run("newkind", "names")
    rows = project.table("data/names.csv")
    fours = Counter(row["cluster"] for row in rows if "/4-" in row["path"]).most_common(1)[0][0]
    for row in rows:
        row.update({"name": "four"} if row["cluster"] == fours else {"action": "dismiss"})
    write_table(project / "data/names.csv", rows)
    project.run("newkind", "accept")
    project.set("discover.n_clusters", "auto")
    project.repro()

    def anonymous(entry):
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", 0
        return entry

    with tarfile.open(sys.argv[1], "w:gz") as archive:
        for path in sorted(path for pattern in KEPT for path in project.root.glob(pattern)):
            archive.add(path, path.name, filter=anonymous)

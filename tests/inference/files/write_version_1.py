"""How version-1.h5 was made. It runs under newkind 0.1.0 (commit 7370d99) only."""

import tempfile
from pathlib import Path

import numpy as np
from newkind.datasets.digits import write_digits

from newkind import IncrementalClassifier
from newkind.backbones import Embedder, Request
from newkind.params.extraction import Backbone, Extraction
from newkind.storage.images import identify_image

with tempfile.TemporaryDirectory() as scratch:
    write_digits(Path(scratch, "digits"))
    paths = [p for d in "012" for p in sorted(Path(scratch, "digits/train", d).iterdir())[:30]]
    embedder = Embedder(Backbone(library="timm", model="resnet18.tv_in1k", size=64), Extraction())
    vectors = np.concatenate(list(embedder.embed(Request(identify_image(p)[0], p) for p in paths)))
model = IncrementalClassifier(method="kppca", q=3)
model.add_session({"small": vectors}, [path.parent.name for path in paths])
model.metadata_ = {"session": "first", "views": {"small": embedder.record}}
model.save(Path(__file__).with_name("version-1.h5"))

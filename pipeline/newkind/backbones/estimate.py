"""A rough speed for a backbone, from its name alone."""

import shutil

from newkind.backbones.engines.local import local_workers
from newkind.params.extraction import Backbone, Extraction

# Billions of multiply-adds for one image, by a part of the model's name. The first match counts.
_COSTS = {
    "resnet18": 1.8,
    "resnet34": 3.7,
    "resnet50": 4.1,
    "rn50x4": 21.0,
    "rn50": 6.1,
    "b-32": 4.4,
    "base_patch32": 4.4,
    "l-14": 81.0,
    "large": 81.0,
    "small": 6.1,
    "tiny": 4.5,
}
_USUAL_COST = 17.0  # a ViT-B/16
# Billions of multiply-adds a second on one AVX2 core. A GPU is taken to be fifty cores.
_CORE_SPEED = {"exact": 33.0, "fast": 65.0}
_CORES_IN_A_GPU = 50


def expected_rate(backbone: Backbone, extraction: Extraction) -> float:
    """Images a second on this machine, to within a factor of about three."""
    name = backbone.model.lower()
    cost = next((cost for part, cost in _COSTS.items() if part in name), _USUAL_COST)
    cost *= ((backbone.size or 224) / 224) ** 2
    on_gpu = extraction.device != "cpu" and shutil.which("nvidia-smi")
    cores = _CORES_IN_A_GPU if on_gpu else local_workers(extraction.workers)
    return cores * _CORE_SPEED[extraction.precision] / cost

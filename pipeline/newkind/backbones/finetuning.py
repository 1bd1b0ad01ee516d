"""Training a backbone on labelled images, and saving it as a folder that its library loads."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_model
from torch.nn import functional
from tqdm import tqdm

from newkind.backbones.engines.batches import Request, read_files
from newkind.backbones.engines.devices import choose_device
from newkind.backbones.loading import weights
from newkind.backbones.loading.libraries import Loaded
from newkind.backbones.loading.network import Network, load
from newkind.params.extraction import Backbone
from newkind.storage.images import open_image

BATCH = 32
SCALE = 16.0  # of the cosine classifier's logits
RATES = {"timm": 1e-4, "open_clip": 1e-5}


def finetune(
    backbone: Backbone,
    images: Sequence[Request],
    labels: np.ndarray,
    folder: Path,
    epochs: int,
    rate: float | None,
    device: str,
) -> None:
    """Train on one seeded crop of each image an epoch. `labels` count from 0."""
    device = choose_device(device)
    loaded, _ = load(backbone)
    # The network stays in evaluation mode: few images would spoil its batch statistics.
    network = Network(loaded).to(device)
    targets = torch.tensor(labels, device=device)

    def pixels(image: Request) -> np.ndarray:
        decoded = open_image(
            read_files([image])[image.digest], 2 * max(loaded.preprocessing.resize)
        )
        return loaded.preprocessing.pixels(decoded, image.digest, image.crop)

    def embed(rows: torch.Tensor, crop: int) -> torch.Tensor:
        with ThreadPoolExecutor() as pool:
            batch = list(pool.map(pixels, (images[r]._replace(crop=crop) for r in rows.tolist())))
        return functional.normalize(network(torch.from_numpy(np.stack(batch)).to(device))[0])

    # The head starts at the class means: a random one would first undo the pretraining.
    batches = torch.arange(len(images)).split(BATCH)
    plain = torch.cat([embed(rows, 0) for rows in batches])
    head = torch.nn.Parameter(functional.normalize(functional.one_hot(targets).T.float() @ plain))
    network.requires_grad_(True)
    optimiser = torch.optim.AdamW([*network.parameters(), head], rate or RATES[backbone.library])
    steps = epochs * len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate_share(step, steps))
    shuffler = torch.Generator().manual_seed(0)
    with tqdm(desc="Fine-tuning", total=steps, unit="step") as bar:
        for epoch in range(1, epochs + 1):
            for rows in torch.randperm(len(images), generator=shuffler).split(BATCH):
                logits = SCALE * embed(rows, epoch) @ functional.normalize(head).T
                loss = functional.cross_entropy(logits, targets[rows])
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
                schedule.step()
                bar.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
                bar.update()
    _save(backbone, loaded, folder)


def _rate_share(step: int, steps: int) -> float:
    """Up over the first fifth of the steps, then down, without ever starting at zero."""
    return min((step + 1) / (0.2 * steps + 1), (steps - step) / (0.8 * steps), 1.0)


def _save(backbone: Backbone, loaded: Loaded, folder: Path) -> None:
    model = loaded.model.cpu()
    if backbone.library == "timm":
        from timm.models import save_for_hf

        save_for_hf(model, str(folder), safe_serialization=True)
        return
    import open_clip

    config = {
        "model_cfg": open_clip.get_model_config(loaded.name)
        | {"quick_gelu": any("QuickGELU" in type(part).__name__ for part in model.modules())},
        "preprocess_cfg": open_clip.get_model_preprocess_cfg(model),
    }
    (folder / weights.CONFIG["open_clip"]).write_text(json.dumps(config, indent=2))
    save_model(model, str(folder / weights.CHECKPOINTS["open_clip"][0]))

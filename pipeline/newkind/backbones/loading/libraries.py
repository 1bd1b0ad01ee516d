"""Pretrained models of open_clip and timm, with the preprocessing that their weights expect."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch

from newkind.backbones.loading import timm_checkpoints, weights
from newkind.backbones.preprocessing import Preprocessing, mean_colour
from newkind.errors import NewkindError, did_you_mean
from newkind.params.extraction import FOLDER, HUB, Backbone

# open_clip's and timm's words for the ways to bring an image to the input's shape.
_FITS: dict[str, Literal["crop", "pad", "squash"]] = {
    "shortest": "crop",
    "center": "crop",
    "longest": "pad",
    "border": "pad",
    "squash": "squash",
}


class Loaded(NamedTuple):
    image_tower: torch.nn.Module
    model: Any  # the whole model, with its text tower if it has one
    name: str  # as the library was given it
    preprocessing: Preprocessing


def find_files(backbone: Backbone) -> Iterator[tuple[list[Path], str | None]]:
    """The files that define the model, checkpoint first, and their hub commit.

    A repository may hold its weights in two formats. The better one comes first.
    """
    if found := weights.local_files(backbone):
        yield found, None
        return
    names, revision, config = list(weights.CHECKPOINTS[backbone.library]), backbone.revision, []
    if backbone.model.startswith(HUB):
        repository, _, named = backbone.model.removeprefix(HUB).partition("@")
        config_name = weights.CONFIG[backbone.library]
        config = list(weights.downloads(repository, [config_name], revision or named or None))
        revision = config[0].parent.name
    else:
        repository, name = _locate(backbone)
        names = [str(Path(name).with_suffix(".safetensors")), name] if name else names
    for checkpoint in weights.downloads(repository, names, revision):
        yield [checkpoint, *config], checkpoint.parent.name


def check_name(backbone: Backbone) -> None:
    """Refuse a model or a tag that its library does not know."""
    if not weights.local_files(backbone) and not backbone.model.startswith(HUB):
        _locate(backbone)


def load_model(backbone: Backbone, files: list[Path]) -> Loaded:
    """Both libraries are called so that missing weights raise, and never leave a random network."""
    in_folder = backbone.model.startswith((HUB, FOLDER))
    name = f"{FOLDER}{files[0].parent}" if in_folder else backbone.model
    load = _load_open_clip if backbone.library == "open_clip" else _load_timm
    loaded = load(backbone, name, None if in_folder else files)
    loaded.model.eval().requires_grad_(False)
    return loaded._replace(preprocessing=loaded.preprocessing.framed(backbone))


def _locate(backbone: Backbone) -> tuple[str, str | None]:
    """A named model's hub repository, and its file there if that is not the usual one."""
    locate = _locate_open_clip if backbone.library == "open_clip" else _locate_timm
    repository, name = locate(backbone)
    if not repository:
        raise NewkindError(
            f"{backbone.model} has no such weights on the Hugging Face hub. Choose a pretrained "
            "model, or name a checkpoint file as `weights` in the catalogue entry."
        )
    return repository, name


def _locate_open_clip(backbone: Backbone) -> tuple[str, str | None]:
    import open_clip

    model, tag = backbone.model.replace("/", "-"), backbone.weights
    if model not in open_clip.list_models():
        raise NewkindError(
            f"open_clip has no model {model!r}. {did_you_mean(model, open_clip.list_models())}"
        )
    if not (config := open_clip.get_pretrained_cfg(model, tag)):
        tags = open_clip.list_pretrained_tags_by_model(model)
        raise NewkindError(
            f"{tag!r} is neither a file nor a tag of {model}. {did_you_mean(tag, tags)}"
        )
    repository, _, name = config.get("hf_hub", "").rpartition("/")
    return repository, name


def _load_open_clip(backbone: Backbone, name: str, files: list[Path] | None) -> Loaded:
    import open_clip

    settings: dict[str, Any] = {}
    if files:
        name = name.replace("/", "-")
        settings = _weights_settings(name, backbone.weights, files)
    activation = {"quick_gelu": settings["quick_gelu"]} if "quick_gelu" in settings else {}
    model = open_clip.create_model_from_pretrained(
        name,
        pretrained=str(files[0]) if files else None,
        force_image_size=backbone.size,
        image_mean=settings.get("mean"),
        image_std=settings.get("std"),
        image_interpolation=settings.get("interpolation"),
        image_resize_mode=settings.get("resize_mode"),
        return_transform=False,
        **activation,
    )
    own = open_clip.get_model_preprocess_cfg(model)
    height, width = (own["size"],) * 2 if isinstance(own["size"], int) else own["size"]
    preprocessing = Preprocessing(
        size=(width, height),
        resize=(width, height),
        fit=_FITS[own["resize_mode"]],
        fill=(own["fill_color"],) * 3,
        interpolation="bilinear" if own["interpolation"] == "bilinear" else "bicubic",
        mean=own["mean"],
        std=own["std"],
    )
    return Loaded(model.visual, model, name, preprocessing)


def _weights_settings(name: str, tag: str | None, files: list[Path]) -> dict[str, Any]:
    """The activation and preprocessing that the weights were trained with, as far as is known.

    Given a file, open_clip would go by the model's name alone. Where a tag is silent on the
    activation, the name is right.
    """
    import open_clip

    if len(files) == 1:
        return open_clip.get_pretrained_cfg(name, tag)
    config = json.loads(files[1].read_bytes())
    return {"quick_gelu": False, **config["model_cfg"], **config.get("preprocess_cfg", {})}


def _locate_timm(backbone: Backbone) -> tuple[str, str | None]:
    config = _timm_config(backbone.model)
    return config.hf_hub_id, config.hf_hub_filename


def _timm_config(name: str) -> Any:
    import timm

    try:
        return timm.get_pretrained_cfg(name, allow_unregistered=False)
    except RuntimeError as error:
        known = [*timm.list_pretrained(), *timm.list_models()]
        remedy = did_you_mean(name, known)
        remedy = remedy if len(remedy) < 200 else "`timm.list_pretrained()` gives the names."
        raise NewkindError(f"timm has no model {name!r}. {remedy}") from error


def _load_timm(backbone: Backbone, name: str, files: list[Path] | None) -> Loaded:
    import timm

    options: dict[str, Any] = {}
    if files:
        fixed_size = _timm_config(name).fixed_input_size
        options["pretrained_cfg_overlay"] = timm_checkpoints.source(files[0])
    else:
        config = json.loads(Path(name.removeprefix(FOLDER), weights.CONFIG["timm"]).read_bytes())
        fixed_size = config.get("pretrained_cfg", config).get("fixed_input_size")
    if fixed_size:
        options["img_size"] = backbone.size
    model = timm_checkpoints.create_headless(name, options)
    own = timm.data.resolve_model_data_config(model)
    height, width = (backbone.size,) * 2 if backbone.size else own["input_size"][1:]
    share = min(own["crop_pct"], 1.0)
    preprocessing = Preprocessing(
        size=(width, height),
        resize=(math.floor(width / share), math.floor(height / share)),
        fit=_FITS[own["crop_mode"]],
        fill=mean_colour(own["mean"]),
        interpolation=own["interpolation"],
        mean=own["mean"],
        std=own["std"],
    )
    return Loaded(model, model, name, preprocessing)

"""Loading a timm checkpoint whole. Without a head, timm itself lets missing weights pass."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import torch
from torch.nn.modules.module import register_module_module_registration_hook

# What Lightning, torch.compile, DataParallel and home-made wrappers put before every key.
_WRAPPER = re.compile(r"((model|module|net|backbone|encoder|_orig_mod)\.)*")
_EXTRA_TOKENS = ("reg_token", "dist_token")


def source(checkpoint: Path) -> dict[str, Any]:
    """The part of a timm configuration that makes it load this file."""
    from timm.models import load_state_dict

    if checkpoint.suffix == ".npz":
        return {"file": str(checkpoint), "custom_load": True}
    state = load_state_dict(str(checkpoint))
    if not state:
        raise ValueError("it holds no weights")
    prefix = min((match[0] for key in state if (match := _WRAPPER.match(key))), key=len)
    return {"state_dict": {key.removeprefix(prefix): value for key, value in state.items()}}


def create_headless(name: str, options: dict[str, Any]) -> Any:
    """The pretrained model without its classifier. Raises ValueError if the weights do not fit."""
    import timm

    reports: dict[torch.nn.Module, Any] = {}
    with ExitStack() as hooks:
        # timm drops PyTorch's report of the keys, so every module that it makes hands it to us.
        def watch(parent: torch.nn.Module, *_: object) -> None:
            hooks.enter_context(parent.register_load_state_dict_post_hook(reports.__setitem__))

        hooks.enter_context(register_module_module_registration_hook(watch))
        model: Any = timm.create_model(name, pretrained=True, num_classes=0, **options)
    model.pretrained_cfg.pop("state_dict", None)
    if report := reports.get(model):  # An .npz is loaded by name, and raises on its own.
        _check_fit(model, report.missing_keys, report.unexpected_keys)
    return model


def _check_fit(model: Any, missing: list[str], unused: list[str]) -> None:
    """Unused weights may belong to any head, but not to the body, as a deeper model's would."""
    heads = model.pretrained_cfg.get("classifier") or ()
    heads = {_part(head) for head in ([heads] if isinstance(heads, str) else heads)}
    body = {*map(_part, model.state_dict()), *_EXTRA_TOKENS} - heads
    if missing:
        raise ValueError(f"it lacks {len(missing)} of the model's weights, such as {missing[0]}")
    if surplus := [key for key in unused if _part(key) in body]:
        raise ValueError(f"the model has no place for {len(surplus)} weights, such as {surplus[0]}")


def _part(key: str) -> str:
    return key.partition(".")[0]

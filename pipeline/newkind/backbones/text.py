"""Class names as vectors in a CLIP backbone's own space."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from newkind.backbones.cache import VectorCache
from newkind.backbones.identity import Pinned, fingerprint
from newkind.backbones.provenance import software
from newkind.errors import NewkindError


def has_text(record: dict[str, Any]) -> bool:
    """Whether words have vectors in the view that `record` describes."""
    is_clip = record.get("backbone", {}).get("library") == "open_clip"
    return is_clip and Pinned.from_record(record).backbone.has_text


def embed_names(record: dict[str, Any], names: Sequence[str]) -> np.ndarray | None:
    """(n, d) vectors of "a photo of a {name}.", not normalised; None without a text tower."""
    if not has_text(record):
        return None
    pinned = Pinned.from_record(record)
    prompts = [f"a photo of a {re.sub('[_-]', ' ', str(name))}." for name in names]
    if not prompts:
        return np.empty((0, pinned.identity.dimensions), np.float32)
    cache = VectorCache(fingerprint("text", software(), pinned.description))
    if absent := cache.absent(prompts):
        cache.put(absent, _encode(pinned, absent))
    return cache.get(prompts)


def _encode(pinned: Pinned, prompts: Sequence[str]) -> np.ndarray:
    import open_clip

    from newkind.backbones.engines.torch_runner import one_thread
    from newkind.backbones.loading.network import reload

    loaded = reload(pinned)
    try:
        tokens = open_clip.get_tokenizer(loaded.name)(list(prompts))
    except (ImportError, OSError) as error:
        raise NewkindError(
            f"The tokenizer of {pinned.backbone.model} could not be loaded ({error}). "
            "It needs `pip install transformers` and, once, the Hugging Face hub."
        ) from error
    # One at a time, so that a name's vector does not depend on the other names.
    with one_thread():
        return np.concatenate([loaded.model.encode_text(row[None]).numpy() for row in tokens])

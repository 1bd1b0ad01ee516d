"""Images and words in one space, through the text tower of the project's CLIP backbone."""

import re
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from newkind.arrays import blocks
from newkind.backbones.cache import VectorCache
from newkind.backbones.identity import Pinned, fingerprint
from newkind.backbones.provenance import software
from newkind.backbones.text import has_text
from newkind.project.labelling.collection import Collection

SCALE = 100  # CLIP's own factor from cosines to logits
FITS = 0.4  # the mean probability, among all names, from which one is worth showing
SHOWN = 50  # images that stand for a selection
BATCH = 50


class Words:
    """Keeps a text tower loaded. Loading takes seconds, so it starts at once, in the background."""

    def __init__(self, view: str, pinned: Pinned) -> None:
        self.view, self._dimensions = view, pinned.identity.dimensions
        self._tower: Future[Any] = Future()
        self._vocabulary: tuple[list[str], np.ndarray] | None = None
        self._turn = threading.Lock()
        self._said: dict[str, np.ndarray] = {}
        self.loading = threading.Thread(target=self._load, args=[pinned])
        self.loading.start()

    def similarities(self, images: Collection, words: str) -> np.ndarray:
        """(n,) the cosine between each image and the words."""
        x = images.views[self.view]
        return x @ self._vectors([words])[0] / np.maximum(np.sqrt(np.vecdot(x, x)), 1e-12)

    def names(self, images: Collection, rows: np.ndarray, expected: Sequence[str]) -> list[str]:
        """The names that fit these images, best first; none while the vocabulary is loading.

        They come from ImageNet's thousand, and from the `expected` ones.
        """
        if self._vocabulary is None or not len(rows):
            return []
        known, vectors = self._vocabulary
        x = SCALE * normalize(images.views[self.view][rows[:SHOWN]])
        # The expected names together are as likely as all the others.
        prior = np.log(len(known) / max(len(expected), 1))
        logits = np.hstack([x @ self._vectors(expected).T + prior, x @ vectors.T])
        shares, names = softmax(logits, axis=1).mean(axis=0), [*expected, *known]
        return [names[place] for place in np.argsort(-shares)[:2] if shares[place] >= FITS]

    def ranked(self, images: Collection, rows: np.ndarray, names: list[str]) -> list[str]:
        """These names, the one most like the images first; or as they are, while still loading."""
        if self._vocabulary is None:
            return names
        mean = normalize(images.views[self.view][rows[:SHOWN]]).mean(axis=0)
        return [names[place] for place in np.argsort(-self._vectors(names) @ mean)]

    def _vectors(self, texts: Sequence[str]) -> np.ndarray:
        new = [text for text in texts if text not in self._said]
        for part in blocks(len(new), BATCH):
            self._said.update(zip(new[part], self._encode(new[part]), strict=True))
        return np.array([self._said[text] for text in texts]).reshape(-1, self._dimensions)

    def _load(self, pinned: Pinned) -> None:
        try:
            import open_clip

            from newkind.backbones.loading.network import reload

            loaded = reload(pinned)
            self._tower.set_result((loaded.model, open_clip.get_tokenizer(loaded.name)))
        except Exception as error:  # a search raises it; the other screens need no words
            self._tower.set_exception(error)
            return
        names = list(dict.fromkeys(open_clip.IMAGENET_CLASSNAMES))
        cache = VectorCache(fingerprint("vocabulary", software(), pinned.description))
        absent = sorted(cache.absent(names), key=len)
        for part in blocks(len(absent), BATCH):
            if not threading.main_thread().is_alive():  # the next start goes on from here
                return
            cache.put(absent[part], self._encode(absent[part]))
        self._vocabulary = names, cache.get(names)

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        import torch

        model, tokenizer = self._tower.result()
        tokens = tokenizer([f"a photo of a {_spoken(text)}." for text in texts])
        with self._turn, torch.inference_mode():
            if getattr(model, "attn_mask", None) is None or model.text_pool_type != "argmax":
                return normalize(model.encode_text(tokens).numpy())
            # A causal tower never looks at the padding, which is five sixths of its work.
            n = int(tokens.argmax(dim=1).max()) + 1
            whole = model.positional_embedding, model.attn_mask
            model.positional_embedding = torch.nn.Parameter(whole[0][:n], requires_grad=False)
            model.attn_mask = whole[1][:n, :n]
            try:
                return normalize(model.encode_text(tokens[:, :n]).numpy())
            finally:
                model.positional_embedding, model.attn_mask = whole


def words_for(images: Collection) -> Words | None:
    """For the first view that has a text tower, if there is one."""
    for view, record in images.records.items():
        if has_text(record):
            return _kept(view, Pinned.from_record(record))
    return None


_kept = lru_cache(1)(Words)


def _spoken(name: str) -> str:
    return re.sub("[_-]", " ", name)

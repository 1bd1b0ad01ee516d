"""The `backbones:` catalogue and the `extract:` section."""

from typing import Literal, Self

from pydantic import Field, model_validator

from newkind.params.base import Section

HUB = "hf-hub:"
FOLDER = "local-dir:"


class Backbone(Section):
    """A pretrained network that turns an image into one vector."""

    library: Literal["open_clip", "timm"]
    # A name that the library knows, `hf-hub:org/repo` or `local-dir:folder`.
    model: str = Field(min_length=1)
    # An open_clip tag such as `openai`, or a checkpoint file for either library.
    weights: str | None = Field(None, min_length=1)
    # A branch, tag or commit of the hub repository.
    revision: str | None = Field(None, min_length=1)
    # The side of the network's input, in place of the one that it was trained with.
    size: int | None = Field(None, ge=16, le=2048)
    # Pad the whole frame to the input's shape, where the model's own recipe would cut its edges.
    pad: bool = False

    @model_validator(mode="after")
    def _names_one_set_of_weights(self) -> Self:
        self_contained = self.model.startswith((HUB, FOLDER))
        if self_contained and self.weights:
            raise ValueError(f"{self.model} brings its own weights, so remove `weights`")
        if self.library == "open_clip" and not self_contained and not self.weights:
            raise ValueError("an open_clip model needs `weights`: a tag such as openai, or a file")
        return self


class Extraction(Section):
    """How vectors are computed. None of it changes the feature space."""

    precision: Literal["fast", "exact"] = "fast"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    engine: Literal["local", "ray"] = "local"
    # Batches in progress at once. By default, enough for every core of the machine or cluster.
    workers: int | None = Field(default=None, ge=1, description="a whole number of at least 1")

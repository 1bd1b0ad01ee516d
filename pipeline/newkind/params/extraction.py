"""The `backbones:` catalogue, and the `frame:` and `extract:` sections."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from newkind.params.base import Section

HUB = "hf-hub:"
FOLDER = "local-dir:"
OF_THE_VIEW = ("whole", "trim", "pad", "layers", "grid")


def unrecorded(default: Any) -> Any:
    """A field that records leave out at its default, as those of release 0.1.0 all do."""
    return Field(default, exclude_if=lambda value: value == default)


Share = Annotated[float, Field(ge=0, le=0.4)]


class Trim(Section):
    """The share of an image's height or width that is cut off at each side."""

    top: Share = 0.0
    bottom: Share = 0.0
    left: Share = 0.0
    right: Share = 0.0


class Frame(Section):
    """What a network sees of an image."""

    # Squeeze the whole frame to the input's shape, where the model's recipe would cut its edges.
    whole: bool = unrecorded(False)
    trim: Trim = unrecorded(Trim())


class Backbone(Frame):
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
    # Pad the whole frame to the input's shape, which keeps its proportions. It outranks `whole`.
    pad: bool = False
    # Inner layers to take in place of the last, each averaged on `grid` x `grid` cells.
    layers: tuple[Literal[1, 2, 3], ...] = unrecorded(())
    grid: Literal[1, 2] = unrecorded(1)

    @property
    def network(self) -> "Backbone":
        """The entry without its choice of pixels and layers. Views of one network share it."""
        plain = {name: Backbone.model_fields[name].default for name in OF_THE_VIEW}
        return self.model_copy(update=plain)

    @property
    def has_text(self) -> bool:
        """Whether words have vectors in this view, through a CLIP model's text tower."""
        return self.library == "open_clip" and not self.layers

    @model_validator(mode="after")
    def _names_one_set_of_weights(self) -> Self:
        self_contained = self.model.startswith((HUB, FOLDER))
        if self_contained and self.weights:
            raise ValueError(f"{self.model} brings its own weights, so remove `weights`")
        if self.library == "open_clip" and not self_contained and not self.weights:
            raise ValueError("an open_clip model needs `weights`: a tag such as openai, or a file")
        if self.grid > 1 and not self.layers:
            raise ValueError("`grid` pools inner layers, so name some under `layers`, such as [3]")
        return self


class Extraction(Section):
    """How vectors are computed. None of it changes the feature space."""

    precision: Literal["fast", "exact"] = "fast"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    engine: Literal["local", "ray"] = "local"
    # Batches in progress at once. By default, enough for every core of the machine or cluster.
    workers: int | None = Field(default=None, ge=1, description="a whole number of at least 1")

"""The whole of params.yaml. The estimators check their own sections, `learn` and `discover`."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import ConfigDict, Discriminator, Field, Tag, field_validator, model_validator

from newkind.errors import NewkindError, did_you_mean
from newkind.params.base import Section
from newkind.params.extraction import Backbone, Extraction, Frame
from newkind.params.protocol import Protocol
from newkind.params.sessions import Indexing, Session, chain, check_name

BuiltIn = Literal["digits", "cifar100", "cub200", "mini-imagenet", "imagenet"]
Study = Literal[
    "sessions",
    "kmeans",
    "components",
    "base",
    "tau",
    "discovery",
    "ablation",
    "lambdas",
    "convergence",
]


class TableView(Section):
    """A view that only tables bring, so that nothing has to be extracted."""

    library: Literal["table"]
    name: str | None = None  # as the table spells it, where that differs from the entry's key
    has_text: ClassVar[bool] = False


def _entry_kind(entry: Any) -> str:
    return "<table>" if isinstance(entry, dict) and entry.get("library") == "table" else "<model>"


Entry = Annotated[
    Annotated[TableView, Tag("<table>")] | Annotated[Backbone, Tag("<model>")],
    Discriminator(_entry_kind),
]


class EstimatorSection(Section):
    """A section whose other keys are an estimator's keyword parameters."""

    model_config = ConfigDict(extra="allow")

    method: str = "adaptive"

    @property
    def plugin_module(self) -> str:
        """The module of a method written `module:Class` or `module.Class`; "" for one of ours."""
        return self.method.rpartition(":" if ":" in self.method else ".")[0]


class Learning(EstimatorSection):
    class_names: bool = False
    classes: tuple[str, ...] = ()  # guessed from their names for as long as they have no label


class Discovery(EstimatorSection):
    pool: Literal["unknown", "all"] = "unknown"


class Studies(Section):
    run: list[Study]
    seeds: int = Field(default=5, ge=1, le=100)
    paper: str | None = None  # the preset whose published figures are quoted


class Params(Section):
    views: list[str] = Field(min_length=1)
    backbones: dict[str, Entry]
    sessions: dict[str, Session]
    datasets: list[BuiltIn]
    protocol: Protocol | None
    index: Indexing
    frame: Frame = Frame()
    extract: Extraction
    learn: Learning
    discover: Discovery
    studies: Studies

    @property
    def chain(self) -> list[str]:
        return chain(self.sessions)

    def require_sessions(self) -> None:
        if not self.sessions:
            raise NewkindError("There is no session yet. Add one: newkind add-session NAME FOLDER")

    def session(self, name: str) -> Session:
        if name not in self.sessions:
            raise NewkindError(f"{name!r} is not a session. {did_you_mean(name, self.sessions)}")
        return self.sessions[name]

    def through(self, session: str) -> list[str]:
        """The chain up to and including `session`."""
        return self.chain[: self.chain.index(session) + 1]

    def entry(self, view: str) -> Backbone | TableView:
        """A view's entry in the catalogue, with the project's `frame` where it sets none."""
        if view not in self.backbones:
            raise NewkindError(
                f"The view {view!r} is not under `backbones`. {did_you_mean(view, self.backbones)} "
                "Or add an entry for it."
            )
        entry = self.backbones[view]
        if isinstance(entry, TableView):
            return entry
        frame = {key: value for key, value in self.frame if key not in entry.model_fields_set}
        return entry.model_copy(update=frame)

    def backbone(self, view: str) -> Backbone:
        entry = self.entry(view)
        if isinstance(entry, TableView):
            raise NewkindError(
                f"The view {view!r} comes from tables, so it cannot be had from images. "
                "Use a backbone's name, or keep images and tables in separate projects."
            )
        return entry

    def table_column(self, view: str) -> str:
        """What a table calls this view."""
        return getattr(self.entry(view), "name", None) or view

    @field_validator("sessions", "backbones", mode="before")
    @classmethod
    def _check_keys(cls, entries: Any, info: Any) -> Any:
        # DVC silently drops a stage whose key YAML reads as a number or a date.
        for name in entries if isinstance(entries, dict) else ():
            check_name(name, info.field_name.removesuffix("s"))
        return {} if entries is None else entries

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        if len(set(self.views)) < len(self.views):
            raise NewkindError("`views` lists a view twice. Remove the repeat.")
        for view in self.views:
            self.entry(view)
        for name in self.chain:
            part = self.sessions[name].part
            if part is not None and (self.protocol is None or part > self.protocol.steps):
                raise NewkindError(
                    f"Session {name!r} is part {part} of the protocol, which has no such part. "
                    f"Fill in `protocol`, with `steps` at {part} or more, or remove `part`."
                )
        return self

"""What makes two vectors comparable."""

import hashlib
import json
from typing import Any

from newkind.backbones.preprocessing import Preprocessing
from newkind.params.base import Section
from newkind.params.extraction import Backbone


class Identity(Section):
    """A feature space. It is the same on every machine, at every precision."""

    entry: Backbone  # without its revision: many commits hold the same weights
    sha256: str
    preprocessing: Preprocessing
    dimensions: int


class Pinned(Section):
    """A feature space, and the hub commit from which its weights can be had again."""

    identity: Identity
    revision: str | None

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Pinned":
        fields = dict(record["backbone"])
        entry = {name: fields.pop(name) for name in Backbone.model_fields if name in fields}
        identity = Identity.model_validate({"entry": entry, **fields})
        return cls(identity=identity, revision=record.get("run", {}).get("revision"))

    @property
    def backbone(self) -> Backbone:
        return self.identity.entry.model_copy(update={"revision": self.revision})

    @property
    def description(self) -> dict[str, Any]:
        """The `backbone` part of a record."""
        fields = self.identity.model_dump(mode="json", exclude={"entry": {"revision"}})
        return {**fields.pop("entry"), **fields}

    @property
    def network(self) -> str:
        """A name for the network alone, which views of other layers or frames share."""
        entry, recipe = self.identity.entry.network, self.identity.preprocessing.squeezed()
        return fingerprint(entry.model_dump(), self.identity.sha256, recipe.model_dump())


def fingerprint(*parts: object) -> str:
    """A short, stable name for JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]

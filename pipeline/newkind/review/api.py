"""What the browser may ask for. Each public method of `Api` is the endpoint of its name."""

from itertools import groupby
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, validate_call

from newkind.datasets.class_names import class_name
from newkind.datasets.decisions import Decision
from newkind.project.editing import classes
from newkind.review import screens, spot_check
from newkind.review.desk import Desk
from newkind.review.runs import Run
from newkind.review.screens import Screen
from newkind.review.words import words_for

Text = Annotated[str, Field(max_length=500)]
Ids = Annotated[list[Text], Field(max_length=1_000_000)]
Action = Literal["label", "not", "ignore", "dismiss"]
Source = Literal["person", "cluster", "spot-check"]
Verdict = tuple[Action, Text, Ids]


class Api:
    """Takes and gives JSON's values. Bad arguments raise a ValidationError or a NewkindError."""

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        words_for(desk.now().images)  # starts loading
        self._spot_check: spot_check.SpotCheck | None = None
        self._run: Run | None = None

    @validate_call
    def overview(self, wait: bool = False) -> Screen:
        """With `wait`, it answers only once the suggestions have followed the last decision."""
        moment = self._desk.now(None if wait else 0)
        return screens.overview(moment) | {
            "project": Path.cwd().name,
            "words": words_for(moment.images) is not None,
            "unlearnt": self._desk.is_unlearnt,
            "running": self.progress().get("status") == "running",
        }

    @validate_call
    def label_next(self, skipped: Ids | None = None, first: Ids | None = None) -> Screen:
        return screens.label_next(self._desk.now(), skipped or [], first or [])

    @validate_call
    def clusters(self) -> Screen:
        moment = self._desk.now(0)
        return screens.clusters(moment, words_for(moment.images))

    @validate_call
    def cluster(self, key: Annotated[str, Field(max_length=5000)]) -> Screen:
        moment = self._desk.now(0)
        return screens.cluster(moment, words_for(moment.images), key)

    @validate_call
    def a_class(self, name: Text, labelled: bool = False, surest_first: bool = False) -> Screen:
        return screens.a_class(self._desk.now(), name, labelled, surest_first)

    @validate_call
    def set_aside(self) -> Screen:
        return screens.set_aside(self._desk.now(0))

    @validate_call
    def suspects(self) -> Screen:
        return screens.suspects(self._desk.now(0))

    @validate_call
    def search(
        self, text: Text = "", like: Ids | None = None, name: Text = "", everything: bool = False
    ) -> Screen:
        moment = self._desk.now()
        return screens.search(moment, words_for(moment.images), text, like or [], name, everything)

    @validate_call
    def guesses(self, ids: Annotated[Ids, Field(min_length=1)]) -> Screen:
        moment = self._desk.now(0)
        return screens.guesses(moment, words_for(moment.images), ids)

    @validate_call
    def spot_check(self) -> Screen:
        moment = self._desk.now(0)
        session = spot_check.learnt_session(moment)
        if session is None or not len(moment.ledger):
            return {"obstacle": "untrained"}
        if not (self._spot_check and self._spot_check.serves(moment, session)):
            self._spot_check = spot_check.SpotCheck(moment, session)
        if self._spot_check.model is None:
            return {"obstacle": "untrained"}
        if not set(self._spot_check.classes) <= set(moment.classes):
            return {"obstacle": "renamed"}
        score, rows = self._spot_check.result(moment)
        return score | {"ids": moment.images.ids[rows].tolist()}

    @validate_call
    def decide(self, verdicts: list[Verdict], source: Source = "person") -> Screen:
        """Record one step of (action, class, ids), which is on disk when this answers."""
        self._desk.decide(
            [Decision(id_, action, name, source) for action, name, ids in verdicts for id_ in ids]
        )
        return {}

    @validate_call
    def undo(self) -> Screen:
        """Take the last step back, and give its verdicts."""
        steps = groupby(self._desk.undo(), lambda decision: (decision.action, decision.label))
        return {"undone": [[*verdict, [d.id for d in step]] for verdict, step in steps]}

    @validate_call
    def check_name(self, name: Text) -> Screen:
        """A typed name as it would be kept, and the class that it may be a slip for."""
        name, known = class_name(name), self._desk.now(0).classes
        return {"name": name, "near": None if name in known else classes.question_name(name, known)}

    @validate_call
    def rename_class(self, old: Text, new: Text) -> Screen:
        return {"done": self._desk.edit(lambda: classes.rename_class(old, new)).splitlines()[0]}

    @validate_call
    def remove_class(self, name: Text) -> Screen:
        return {"done": self._desk.edit(lambda: classes.remove_class(name))}

    @validate_call
    def run(self) -> Screen:
        """Start `dvc repro`."""
        self._desk.hold()
        try:
            self._run = Run(self._desk.now(0).params, self._desk.release)
        except Exception:
            self._desk.release()
            raise
        return self.progress()

    @validate_call
    def progress(self) -> Screen:
        return self._run.progress() if self._run else {}

    @validate_call
    def stop(self) -> Screen:
        if self._run:
            self._run.stop()
        return self.progress()

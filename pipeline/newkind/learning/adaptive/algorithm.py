"""One session of the adaptive method: the space, the guesses, the classes and the background."""

from typing import NamedTuple

import numpy as np

from newkind.arrays import blocks
from newkind.learning import tuned
from newkind.learning.adaptive import background
from newkind.learning.adaptive.classes import Prior, class_means, within_spread, without_shapes
from newkind.learning.adaptive.metric import learn_space
from newkind.learning.adaptive.names import directions, name_hints
from newkind.learning.adaptive.sample import Sample, split
from newkind.learning.adaptive.self_training import Guesses, SelfTraining
from newkind.learning.adaptive.validation import (
    HeldOut,
    calibrate_adaptive,
    class_levels,
    held_out_labels,
)
from newkind.learning.calibration import KEPT_SCORES, Calibration
from newkind.learning.ppca import PPCAs, Scorer, joined
from newkind.learning.session import SessionData, members_of
from newkind.learning.settings import Settings
from newkind.learning.space import Space
from newkind.learning.state import State
from newkind.numerics.device import CPU, Device
from newkind.numerics.scaling import common_scale

COMPONENTS = 40  # the default of the parameter q


class Assigned(NamedTuple):
    """All of a session's rows, in its own order, with the classes that they went to."""

    rows: np.ndarray  # (n, d) in the space; set for the images only
    labelled: np.ndarray  # (n,) whether a row's class is a label, and no guess
    fold: np.ndarray  # (n,)
    members: list[np.ndarray]  # the rows of each class being fitted, in a random order

    def some_labels(self) -> list[np.ndarray]:
        """A bounded number of each class's labelled rows."""
        return [self.rows[index[self.labelled[index]][:KEPT_SCORES]] for index in self.members]


def learn(
    state: State | None, session: SessionData, settings: Settings, rng: np.random.Generator
) -> tuple[State, list[float]]:
    """Fit the session's classes beside the frozen ones. Without a `state`, learn the space too."""
    if state and not len(session.images()):
        return state, []
    sample, views, rest = split(session, rng)
    state, training, guesses = _self_trained(state, session, sample, views, settings, rng)
    found = _background_components(training, guesses, rng)
    assigned = _assigned(state.space, session, training, guesses, found, rest, rng)
    models, held = _class_models(assigned, training)

    earlier, device = training.earlier, training.device
    levels, misfits = class_levels(held.scores.min(axis=1), held.codes, models.size, earlier)
    kept = background.unclaimed(state.background, assigned.some_labels(), levels, device)
    margin = _margin(models, training, guesses)
    whole = background.extended(kept, found, margin, frozen=settings.old_classes == "frozen")
    calibration = calibrate_adaptive(held, levels, misfits, earlier, whole, device)
    state = state._replace(
        models=session.merged(state.models, models),
        calibration=session.merged(state.calibration, calibration),
        background=whole,
    )
    return state, guesses.trace


def _self_trained(
    given: State | None,
    session: SessionData,
    sample: Sample,
    views: dict[str, np.ndarray],
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[State, SelfTraining, Guesses]:
    """Guess the sample's classes. A space that is not `given` is learnt from them as well."""
    device, size = Device(settings.device), len(session.fitted)
    if given is None:
        scalers = tuple(map(common_scale, views.values()))
        scaled = [scale(x, CPU) for scale, x in zip(scalers, views.values(), strict=True)]
    guesses = None
    for _ in range(1 if given else tuned.ROUNDS):
        codes = guesses.codes if guesses else sample.labels
        if given:
            state, rows = given, given.space.transform_all(views, device)
        else:
            space, rows = learn_space(scalers, scaled, codes, sample, device)
            rank = COMPONENTS if settings.q is None else settings.q
            state = State.empty(space, rank, within_spread(rows, codes, size))
        if guesses is None:
            sample = sample.linked(rows, rng, device)
        frozen = state.models.take(session.frozen)
        earlier = Calibration(*(part[session.frozen] for part in state.calibration))
        toward = directions(session.names, state.space)[session.fitted]
        hints = name_hints(toward, rows, members_of(sample.labels, size))
        means = class_means(rows, codes, size)
        prior = Prior.of(means, frozen, state.spread, hints)
        training = SelfTraining(sample, rows, prior, frozen, earlier, device)
        guesses = training.run(guesses, settings.iterations)
    assert guesses is not None
    return state, training, guesses


def _background_components(
    training: SelfTraining, guesses: Guesses, rng: np.random.Generator
) -> PPCAs:
    rows, coordinates = training.rows, training.sample.coordinates
    chosen, seed = guesses.unfamiliar, int(rng.integers(2**31))
    return background.components(rows[chosen], coordinates[chosen], training.prior, seed)


def _assigned(
    space: Space,
    session: SessionData,
    training: SelfTraining,
    guesses: Guesses,
    found: PPCAs,
    rest: Sample,
    rng: np.random.Generator,
) -> Assigned:
    """The sample as self-training left it, and the `rest` of the images beside it."""
    sample, n_rows = training.sample, len(session.original)
    in_rest = np.isin(np.arange(n_rows), rest.places)
    rows = space.transform_all(session.rows.views, training.device, in_rest)
    codes, fold = np.full((2, n_rows), -1)
    rows[sample.places], codes[sample.places] = training.rows, guesses.codes
    codes[rest.places] = _followed(rest, rows, training, guesses, found)
    fold[sample.places], fold[rest.places] = sample.fold, rest.fold
    order = np.append(rng.permutation(sample.places), rest.places)
    members = [order[index] for index in members_of(codes[order], len(session.fitted))]
    return Assigned(rows, session.rows.codes >= 0, fold, members)


def _followed(
    rest: Sample, rows: np.ndarray, training: SelfTraining, guesses: Guesses, found: PPCAs
) -> np.ndarray:
    """The rows outside the sample go to the class, or background component, that fits best."""
    prior, frozen = training.prior, without_shapes(training.frozen)
    means = class_means(training.rows, guesses.codes, prior.n_classes)
    scorer = Scorer(joined([prior.round_models(means), frozen, found]), training.device)
    # The weights count twice, as they do in the responsibilities.
    penalties = -2 * tuned.TEMPERATURE * guesses.log_weights
    penalties = np.pad(penalties, ((0, rest.sessions.max(initial=0)), (0, found.size)))
    codes, pool = rest.labels.copy(), np.flatnonzero(~rest.labelled)
    for part in (pool[block] for block in blocks(len(pool))):
        scores = scorer.all(rows, rest.places[part]) + penalties[rest.sessions[part]]
        codes[part] = scores.argmin(axis=1)
    barred, classes = rest.rejections
    codes[barred[codes[barred] == classes]] = -1
    return codes


def _class_models(assigned: Assigned, training: SelfTraining) -> tuple[PPCAs, HeldOut]:
    """The PPCA of each class being fitted, and the cross-validated scores of its labels."""
    rows, members, frozen = assigned.rows, assigned.members, training.frozen

    def fit(k: int, index: np.ndarray) -> PPCAs:
        return training.prior.class_model(k, rows[index], frozen.loadings.shape[1], training.device)

    none = frozen.take(slice(0))  # which gives the shapes, should no class be fitted
    models = joined([none, *(fit(k, index) for k, index in enumerate(members))])
    scorer = Scorer(joined([models, frozen]), training.device)
    return models, held_out_labels(rows, members, assigned.labelled, assigned.fold, fit, scorer)


def _margin(models: PPCAs, training: SelfTraining, guesses: Guesses) -> float:
    """By how much a background component may fit a row worse than a class does, and still count."""
    prior, frozen = training.prior, training.frozen
    if frozen.size:  # they cannot be calibrated again, so the background meets them on even terms
        rows = training.rows[guesses.unfamiliar]
        return background.shape_gain(rows, joined([models, frozen]), training.device)
    return tuned.BACKGROUND_MARGIN * (2 * prior.spread / prior.noise) ** 0.5

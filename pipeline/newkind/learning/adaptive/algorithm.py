"""One session of the adaptive method: the space, the guesses, the classes and the background."""

import numpy as np

from newkind.arrays import blocks
from newkind.learning import tuned
from newkind.learning.adaptive import background
from newkind.learning.adaptive.classes import Prior, class_means, within_spread, without_shapes
from newkind.learning.adaptive.metric import learn_space
from newkind.learning.adaptive.names import directions, name_hints
from newkind.learning.adaptive.sample import Sample, split
from newkind.learning.adaptive.self_training import Guesses, SelfTraining
from newkind.learning.adaptive.validation import calibrate_adaptive, class_levels, held_out_labels
from newkind.learning.calibration import KEPT_SCORES, Calibration
from newkind.learning.ppca import PPCAs, Scorer, joined
from newkind.learning.session import SessionData, members_of
from newkind.learning.settings import Settings
from newkind.learning.state import State
from newkind.numerics.device import CPU, Device
from newkind.numerics.scaling import common_scale

COMPONENTS = 40  # the default of the parameter q


def learn(
    state: State | None, session: SessionData, settings: Settings, rng: np.random.Generator
) -> tuple[State, list[float]]:
    """Fit the session's classes beside the frozen ones. Without a `state`, learn the space too."""
    if state and not len(session.images()):
        return state, []
    sample, views, rest = split(session, rng)
    state, training, guesses = _self_trained(state, session, sample, views, settings, rng)
    sample, sampled, prior, frozen, earlier, device = training
    size, unfamiliar, seed = len(session.fitted), guesses.unfamiliar, int(rng.integers(2**31))
    found = background.components(sampled[unfamiliar], sample.coordinates[unfamiliar], prior, seed)

    # From here on, rows are numbered as in the session.
    n_rows, labelled = len(session.original), session.rows.codes >= 0
    if len(rest.places):
        rows = state.space.embed_all(session.rows.views, device)
    else:
        rows = np.empty((n_rows, state.space.width), np.float32)
    codes, fold = np.full((2, n_rows), -1)
    rows[sample.places], codes[sample.places] = sampled, guesses.codes
    codes[rest.places] = _followed(rest, rows, training, guesses, found)
    fold[sample.places], fold[rest.places] = sample.fold, rest.fold
    order = np.append(rng.permutation(sample.places), rest.places)
    members = [order[index] for index in members_of(codes[order], size)]

    def fit(k: int, index: np.ndarray) -> PPCAs:
        return prior.class_model(k, rows[index], frozen.loadings.shape[1], device)

    models = joined([frozen.take(slice(0)), *(fit(k, index) for k, index in enumerate(members))])
    scorer = Scorer(joined([models, frozen]), device)
    held = held_out_labels(rows, members, labelled, fold, fit, scorer)
    levels, _ = class_levels(held.scores.min(axis=1), held.codes, size, earlier)
    labels = [rows[index[labelled[index]][:KEPT_SCORES]] for index in members]
    kept = background.unclaimed(state.background, labels, levels, device)
    if frozen.size:  # they cannot be calibrated again, so the background meets them on even terms
        margin = background.shape_gain(sampled[unfamiliar], joined([models, frozen]), device)
    else:
        margin = tuned.BACKGROUND_MARGIN * (2 * prior.spread / prior.noise) ** 0.5
    kept = background.extended(kept, found, margin, frozen=settings.old_classes == "frozen")
    calibration = session.merged(
        state.calibration, calibrate_adaptive(held, size, earlier, kept, device)
    )
    models = session.merged(state.models, models)
    return state._replace(models=models, calibration=calibration, background=kept), guesses.trace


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
            state, rows = given, given.space.embed_all(views, device)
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


def _followed(
    rest: Sample, rows: np.ndarray, training: SelfTraining, guesses: Guesses, found: PPCAs
) -> np.ndarray:
    """The rows outside the sample go to the class, or background component, that fits best."""
    _, sampled, prior, frozen, _, device = training
    means = class_means(sampled, guesses.codes, prior.hints.size)
    scorer = Scorer(joined([prior.round_models(means), without_shapes(frozen), found]), device)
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

"""The default method: a learnt metric, a sorted pool, and one regularised PPCA per class."""

import numpy as np

from newkind.learning.calibration import HeldOut, calibrate
from newkind.learning.metric import learn_metric
from newkind.learning.mixture import Clusters, clusters_of, freedom, separation
from newkind.learning.moments import Components, pooled_components, sketched_components
from newkind.learning.names import Vocabulary, directions, name_hints
from newkind.learning.novelty import Strays, without_labelled
from newkind.learning.pool import Claims, Partition, partition
from newkind.learning.ppca import Bank, joined, model, placed
from newkind.learning.session import Session
from newkind.learning.settings import Settings
from newkind.learning.space import Space
from newkind.learning.state import State
from newkind.learning.strays import MIN_ROWS
from newkind.numerics.device import Device

RANK_PER_VIEW, MAX_RANK = 20, 32
SHAPE_ROWS = 60  # a class with this many rows has its own variances halved, as they are noisy
MAX_STRAYS = 512


def learn(
    state: State | None, session: Session, settings: Settings, rng: np.random.Generator
) -> tuple[State, list[float]]:
    device = Device(settings.device)
    widths = [view.shape[1] for view in session.views.values()]
    vocabulary = state.vocabulary if state else Vocabulary.empty(widths)
    vocabulary, names = vocabulary.extended(session.names)
    if state is None:
        state, rows = _start(session, names, settings, rng, device)
    else:
        rows = state.space.embed_all(session.views, device)

    labelled = [session.originals(index) for index in session.labelled]
    hints = name_hints(directions(names, state.space), rows, labelled)
    frozen, strays = Clusters(*(part[session.frozen] for part in state.totals)), state.strays
    earlier = Clusters(strays.bank.means * strays.counts[:, None], strays.counts)
    claims = Claims(labelled, hints, frozen, earlier, state.spread)
    found = partition(rows, session.pool, claims, settings.iterations, rng, device)
    members = [np.concatenate(pair) for pair in zip(labelled, found.classes, strict=True)]

    state = state._replace(totals=placed(state.totals, clusters_of(rows, members), session.fitted))
    fitter = _Fitter(rows, state, device)
    models = [fitter.class_model(*pair) for pair in zip(members, hints.means, strict=True)]
    bank = placed(state.bank, joined([state.bank.take(slice(0)), *models]), session.fitted)
    calibration, tested = calibrate(
        state.calibration,
        bank,
        rows,
        session,
        members,
        lambda k, index: fitter.class_model(index, hints.means[k]),
        rng,
        device,
        relative=True,
    )
    usual = calibration.levels[session.fitted]
    tested = [  # a lone label cannot be held out, so it counts as fitting its class as usual
        held if len(held.rows) else HeldOut(index[:1], level[None])
        for held, index, level in zip(tested, labelled, usual, strict=True)
    ]
    strays = without_labelled(fitter.stray_models(strays, found), rows, tested, device)
    state = state._replace(bank=bank, calibration=calibration, strays=strays, vocabulary=vocabulary)
    return state, found.trace


def _start(
    session: Session,
    names: list[np.ndarray],
    settings: Settings,
    rng: np.random.Generator,
    device: Device,
) -> tuple[State, np.ndarray]:
    """A state with a space but no class, and the first session's rows in that space."""

    def grouping(
        space: Space, rows: np.ndarray, labelled: list[np.ndarray], pool: np.ndarray
    ) -> list[np.ndarray]:
        hints = name_hints(directions(names, space), rows, labelled)
        none = clusters_of(rows, [])
        claims = Claims(labelled, hints, none, none, spread=0.5)
        found = partition(rows, pool, claims, settings.iterations, rng, device)
        classes = [np.concatenate(pair) for pair in zip(labelled, found.classes, strict=True)]
        return classes + found.strays

    metric = learn_metric(session, grouping, rng, device)
    rows = metric.space.embed_all(session.views, device)
    rows[metric.sample] = metric.rows
    rank = min(RANK_PER_VIEW * len(session.views), MAX_RANK) if settings.q is None else settings.q
    return State.empty(metric.space, rank)._replace(spread=metric.spread), rows


def shape_trust(n: float) -> float:
    return 1 / (1 + (SHAPE_ROWS / n) ** 2)


class _Fitter:
    def __init__(self, rows: np.ndarray, state: State, device: Device) -> None:
        self.rows, self.device, self.spread = rows, device, state.spread
        _, self.rank, self.width = state.bank.loadings.shape
        self.noise = state.spread / freedom(self.width)
        self.between = separation(state.totals.means, state.totals.counts, state.spread)

    def regularised(self, found: Components, n: float) -> Bank:
        """Few rows leave a class nearly round, as the whitened average class is."""
        variances = found.variances[: self.rank] * shape_trust(n)
        bank = model(found.mean, variances, found.axes, self.noise, self.rank)
        log_determinant = np.log1p(variances / self.noise).sum()
        bank.offsets[0] = log_determinant * freedom(self.width) / self.width  # tempered as well
        return bank

    def class_model(self, members: np.ndarray, hint: np.ndarray) -> Bank:
        """The mean of few rows is drawn toward the origin, or toward the class's name."""
        found = self.components(members)
        reliability = self.between / (self.between + self.spread / len(members))
        mean = reliability * found.mean + (1 - reliability) * self.noise * hint
        bank = self.regularised(found._replace(mean=mean), len(members))
        # Its own rows lie this much farther from an uncertain mean, and it would lose them.
        bank.offsets[0] -= (1 - reliability) * self.between / self.noise
        return bank

    def stray_models(self, strays: Strays, found: Partition) -> Strays:
        """Stray clusters are not classes, so each goes on learning from the rows that it takes."""
        models, counts = [strays.bank.take(slice(0))], []
        for origins, index in zip(found.origins, found.strays, strict=True):
            n = len(index) + strays.counts[origins].sum()
            if n >= MIN_ROWS:
                parts = [(self.summary(strays, j), strays.counts[j]) for j in origins]
                if len(index):
                    parts.append((self.components(index), len(index)))
                models.append(self.regularised(pooled_components(parts), n))
                counts.append(n)
        largest = np.sort(np.argsort(counts, kind="stable")[::-1][:MAX_STRAYS])
        return Strays(joined(models).take(largest), np.array(counts, np.float32)[largest])

    def components(self, index: np.ndarray) -> Components:
        return sketched_components(self.rows[index], self.rank, self.device)

    def summary(self, strays: Strays, j: int) -> Components:
        """The inverse of `regularised`."""
        variances, axes = strays.bank.shape_of(j)
        return Components(strays.bank.means[j], variances / shape_trust(strays.counts[j]), axes)

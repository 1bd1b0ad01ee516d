"""Where batches run. An engine yields each batch with each view's vectors, in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from newkind.backbones.engines.batches import Request, Worker, chunks, read_files

Batch = Sequence[Request]
EmbeddedBatches = Generator[tuple[Batch, list[np.ndarray]], None, None]

_LEAST_BATCH = 8  # images; handing over fewer costs ResNet-18 a twentieth of its speed

T = TypeVar("T")
R = TypeVar("R")


def local_workers(workers: int | None) -> int:
    from joblib import cpu_count  # respects a container's quota and the affinity mask

    return workers or cpu_count()


def run_locally(worker: Worker, requests: Batch, workers: int | None) -> EmbeddedBatches:
    """Each thread reads, decodes and embeds its own batch, so no core waits for another."""
    batches = chunks(requests, max(worker.batch_size, _LEAST_BATCH))
    return on_threads(lambda batch: worker(batch, read_files(batch)), batches, workers)


def on_threads(
    work: Callable[[T], R], batches: Iterable[T], workers: int | None
) -> Generator[tuple[T, R], None, None]:
    """Each batch with its result, in order. `batches` is read only a little ahead."""
    threads = local_workers(workers)
    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order(lambda batch: pool.submit(work, batch), batches, ahead=4 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(
    submit: Callable[[T], Future[R]], batches: Iterable[T], ahead: int
) -> Iterator[tuple[T, R]]:
    """Keep at most `ahead` batches in flight, which bounds memory."""
    flying: deque[tuple[T, Future[R]]] = deque()
    for batch in batches:
        flying.append((batch, submit(batch)))
        if len(flying) >= ahead:
            done, future = flying.popleft()
            yield done, future.result()
    for done, future in flying:
        yield done, future.result()

"""Where batches run. An engine yields each batch with its vectors, in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from newkind.backbones.batches import Request, Worker, chunks, read_files

Batch = Sequence[Request]
Results = Generator[tuple[Batch, np.ndarray], None, None]


def local_workers(workers: int | None) -> int:
    from joblib import cpu_count  # respects a container's quota and the affinity mask

    return workers or cpu_count()


def run_locally(worker: Worker, requests: Batch, workers: int | None) -> Results:
    """Each thread reads, decodes and embeds its own batch, so no core waits for another."""
    threads = local_workers(workers)
    pool = ThreadPoolExecutor(threads)

    def submit(batch: Batch) -> Future[np.ndarray]:
        return pool.submit(lambda: worker(batch, read_files(batch)))

    try:
        yield from in_order(submit, chunks(requests, worker.runner.batch_size), ahead=4 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(
    submit: Callable[[Batch], Future[np.ndarray]], batches: Iterable[Batch], ahead: int
) -> Iterator[tuple[Batch, np.ndarray]]:
    """Keep at most `ahead` batches in flight, which bounds memory."""
    flying: deque[tuple[Batch, Future[np.ndarray]]] = deque()
    for batch in batches:
        flying.append((batch, submit(batch)))
        if len(flying) >= ahead:
            done, future = flying.popleft()
            yield done, future.result()
    for done, future in flying:
        yield done, future.result()

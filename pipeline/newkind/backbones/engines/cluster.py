"""`engine: ray`. Models and images travel through Ray, so workers need no shared files."""

import os
from collections.abc import Callable
from concurrent.futures import Future
from functools import lru_cache
from typing import Any

import numpy as np

from newkind.backbones.engines.batches import (
    Outputs,
    Runner,
    Worker,
    chunks,
    read_files,
    run_in_batches,
)
from newkind.backbones.engines.local import Batch, EmbeddedBatches, in_order
from newkind.errors import NewkindError

_LEAST_TASK = 16  # images; smaller tasks spend their time being scheduled
_TASKS_ON_A_GPU = 4  # some decode while another computes


def run_on_ray(
    worker: Worker, requests: Batch, workers: int | None, device: str
) -> EmbeddedBatches:
    """Ray runs a task again, elsewhere if need be, when its worker or its node dies."""
    ray = _connect()
    task = _remote(_embed, device)
    shared = [ray.put(worker)]  # In a list, Ray passes the reference and not a copy for each task.
    slots = int(ray.cluster_resources().get("GPU" if device == "cuda" else "CPU", 0))
    if device == "cuda":
        require_gpu()
        slots *= _TASKS_ON_A_GPU

    def submit(batch: Batch) -> Future[list[np.ndarray]]:
        return task.remote(shared, batch, read_files(batch)).future()

    batches = chunks(requests, max(worker.batch_size, _LEAST_TASK))
    try:
        yield from in_order(submit, batches, ahead=workers or 2 * max(slots, 1))
    except ray.exceptions.RayError as error:
        raise _explained(error) from error


def run_on_a_gpu(runner: Runner, pixels: np.ndarray) -> Outputs:
    ray = _connect()
    try:
        return ray.get(_remote(run_in_batches, "cuda").remote(runner, pixels))
    except ray.exceptions.RayError as error:
        raise _explained(error) from error


def require_gpu() -> None:
    """Refuse a cluster on which GPU tasks would wait for ever."""
    if not _connect().cluster_resources().get("GPU"):
        raise NewkindError(
            "No CUDA device was found in the Ray cluster. Set `extract.device` to cpu."
        )


def _remote(function: Callable[..., list[np.ndarray]], device: str) -> Any:
    gpus = 1 / _TASKS_ON_A_GPU if device == "cuda" else 0
    # Without `max_calls`, Ray ends a GPU worker after each task, and its model with it.
    return _connect().remote(num_cpus=1, num_gpus=gpus, max_calls=0, max_retries=5)(function)


def _embed(shared: list[Any], batch: Batch, files: dict[str, bytes]) -> list[np.ndarray]:
    return _fetch(shared[0])(batch, files)


@lru_cache(maxsize=1)
def _fetch(reference: Any) -> Worker:
    import ray

    return ray.get(reference)


def _connect() -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise NewkindError(
            "`extract.engine: ray` needs Ray: run `pip install ray`, or set the engine to local."
        ) from error
    if not ray.is_initialized():
        try:
            ray.init(address="auto", log_to_driver=False)
        except ConnectionError as error:
            raise NewkindError(
                "No Ray cluster was found. Set RAY_ADDRESS to its head node's HOST:PORT, start one "
                "here with `ray start --head --disable-usage-stats`, or set `extract.engine` to "
                "local."
            ) from error
    return ray


def _explained(error: Exception) -> NewkindError:
    cause = getattr(error, "cause", error)
    if isinstance(cause, NewkindError):
        return NewkindError(str(cause))
    return NewkindError(
        f"A Ray task failed ({cause!r}). Check that every node has this version of newkind and "
        "enough memory, and run again: finished work is kept."
    )

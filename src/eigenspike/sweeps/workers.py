"""Spreading jobs over this machine's cores, or over any executor."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config

from eigenspike.limits import memory_allowed

Job = TypeVar("Job")
Result = TypeVar("Result")

_BATCH_SECONDS = 0.25  # long enough to hide the cost of sending a batch, and little to lose to a kill
_START_SECONDS = 4.0  # two cores win back the start of their processes only on a job longer than this


def in_batches(jobs: Sequence[Job], seconds: Sequence[float]) -> list[list[Job]]:
    """Neighbouring jobs, grouped until a batch is worth sending."""
    batches: list[list[Job]] = []
    filled = _BATCH_SECONDS
    for job, cost in zip(jobs, seconds, strict=True):
        if filled >= _BATCH_SECONDS:
            batches.append([])
            filled = 0.0
        batches[-1].append(job)
        filled += cost
    return batches


def on_cores(work: Callable[[Job], Result], jobs: Sequence[Job], seconds: float, memory: float) -> Iterator[Result]:
    """Results as they finish, from a process a core: fewer if each needs much `memory`, and none for a short job."""
    count = int(min(cpu_count(), len(jobs), memory_allowed() / max(memory, 1))) if seconds > _START_SECONDS else 1
    if count <= 1:
        yield from map(work, jobs)
        return
    with parallel_config(backend="loky", inner_max_num_threads=1, initializer=_end_with, initargs=(os.getpid(),)):
        pool = Parallel(cpu_count() if count == len(jobs) else count, return_as="generator_unordered", batch_size=1)
        results = pool(map(delayed(work), jobs))
    yield from results


def _end_with(parent: int) -> None:
    """End this worker when its parent has gone. A parent that a signal kills cannot tell its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # On Windows the parent may be a launcher, and its number outlives it.
        threading.Thread(target=watch, daemon=True).start()


def on_executor(work: Callable[[Job], Result], jobs: Sequence[Job], executor: Any) -> Iterator[Result]:
    """Results as they finish. Dask reruns a lost worker's jobs by itself."""
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    futures = [executor.submit(work, job) for job in jobs]
    try:
        for future in as_completed(futures):
            yield future.result()
    finally:
        for future in futures:
            future.cancel()


def require_executor(executor: Any) -> None:
    if executor is not None and not hasattr(executor, "submit"):
        raise ValueError(f"The executor is {executor!r}. Pass a concurrent.futures executor, a Dask client, or None.")

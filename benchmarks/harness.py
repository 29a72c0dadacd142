"""What the benchmarks share: a clock, a memory gauge, a table and their options."""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def best_time(call, repeats=3):
    """The shortest of a few runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_memory(call):
    """The most bytes that a call holds at once, beyond what it was given. NumPy reports its arrays to tracemalloc."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def show(title, rows):
    """Print dictionaries as a Markdown table."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        cells = (row.get(column, "") for column in columns)
        print("| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")
    print(flush=True)


def run_parts(description, *parts):
    """Call each part with a generator, or only the one that the command line names."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=named)
    options = parser.parse_args()
    for part in [named[options.only]] if options.only else parts:
        part(np.random.default_rng(options.seed))

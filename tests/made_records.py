"""A fit's record with every part filled in, made directly, for testing what saves and shows it."""

import numpy as np

from eigenspike.denoising.records import Bulk, Components, Denoised, Refinement, WildEntries

HOSTILE = (
    "<script>document.body.innerHTML = 'taken'</script>",
    '"><img src=x onerror="document.title = \'taken\'">',
    "=1+1",
    "\x1b[2J\u202e$\\oops{$ [/bold]",
)


def made_record(labels=("a", "b", "c", "d"), rank=2):
    n, strengths = len(labels), np.array([3.0, -2.0])[:rank]
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(n, n)))[0][:, :rank]
    overlaps = np.array([0.98, 0.75])[:rank]
    priors = np.array([[[0.5, -1, 0], [0.5, 1, 0]], [[1, 0, 1], [0, 0, 0]]])[:rank]
    return Denoised(
        kind="additive",
        verdict="clear",
        false_alarm=0.01,
        labels=tuple(labels),
        components=Components(
            vectors, strengths + 1 / strengths, strengths, strengths * overlaps, overlaps, 1 - overlaps
        ),
        relative_error=0.125,
        bulk=Bulk(np.linspace(-2, 2, 50), np.full(50, 0.02), -2.0, 2.0),
        scaling=np.ones(n),
        missing=0.0,
        wild=WildEntries(np.array([1, 3]), np.array([0, 2]), np.array([9.5, -12.0])),
        refinement=Refinement(strengths > 0, np.array([0.89, 0.75])[:rank], 0.3, np.full((n, rank), 0.1), priors, 1.0),
        fingerprint=np.arange(3.0),
    )

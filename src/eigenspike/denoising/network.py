"""The path from a network to its record. Its scaling follows from the degrees, so nothing is refitted."""

import logging
from dataclasses import replace

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising import units
from eigenspike.denoising.noise import Counts
from eigenspike.denoising.noise.network import NetworkNoise
from eigenspike.denoising.records import Bulk, Components, Denoised, OfNetwork, Refinement, Settings, WildEntries
from eigenspike.denoising.search import WEAKEST_IF_HUGE
from eigenspike.denoising.verdict import Verdict
from eigenspike.linalg.lanczos import blas_threads_for, extreme_eigenpairs
from eigenspike.linalg.operator import LowRank
from eigenspike.linalg.sparse import Sparse
from eigenspike.networks.edges import Adjacency, Network, among, scaled
from eigenspike.networks.outliers import Outlying, outlying
from eigenspike.networks.refinement import Posterior, refined
from eigenspike.networks.smoothing import smoothed

log = logging.getLogger("eigenspike")

# The search goes down to the test's own margin, while its products read no more than about this many entries.
_SEARCH_WORK = 5e7


def denoise_network(network: Network, settings: Settings) -> Denoised:
    """The record, still without its labels and fingerprint."""
    rng = np.random.default_rng(settings.rng)
    record = spectral_record(network, settings, rng)
    if settings.refine and record.verdict is Verdict.CLEAR and record.components.weights.all():
        log.info("Trying a block model on held-out edges")
        posterior = refined(network, record.signal, lambda part: low_rank_of(part, settings), rng)
        if posterior is not None:
            return _with_posterior(record, posterior)
    return replace(record, network=OfNetwork(smoothed(network, record.embedding, record.scaling, rng)))


def low_rank_of(adjacency: Adjacency, settings: Settings) -> LowRank:
    """The unrefined signal, as it is needed of a graph with some edges held out."""
    return spectral_record(Network(adjacency), settings, np.random.default_rng(settings.rng)).signal


def spectral_record(whole: Network, settings: Settings, rng: np.random.Generator) -> Denoised:
    linked = whole.degrees > 0
    network = whole if linked.all() else Network(among(whole.adjacency, linked))
    log.info("Scaling the edges")
    noise = NetworkNoise.of(network, settings)
    scaling, operator = noise.bethe.scaling, Sparse(scaled(network.tamed, noise.bethe.scaling))
    with blas_threads_for(operator):
        found = outlying(operator, operator.quickest(), noise.limits, _weakest(noise), rng)
        if mirrored := noise.mirrored(found.values):
            noise, found = mirrored, outlying(operator, operator.quickest(), mirrored.limits, _weakest(noise), rng)
        components, bulk = _components(noise, operator, found, settings.rank, rng)
    verdict = noise.verdict(found, LowRank(components.vectors / scaling[:, None], components.weights), rng)
    components = components.select(components.by_strength()[: settings.rank])
    places, scaling = np.where(linked, np.cumsum(linked) - 1, -1), scaling / (network.levels * np.sqrt(network.unit))
    components = _unscaled(components, scaling, places)
    return Denoised(
        kind=Counts.kind,
        verdict=verdict,
        false_alarm=noise.false_alarm,
        labels=None,
        components=components,
        relative_error=components.relative_error,
        bulk=bulk,
        scaling=np.where(linked, scaling[places], 0.0),
        missing=0.0,
        wild=WildEntries(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0)),
        refinement=None,
        fingerprint=np.zeros(0),
        network=OfNetwork(),
    )


def _weakest(noise: NetworkNoise) -> float:
    """How far above the threshold a component is sure to be found. One at t times it has a height of (t − 1)²/2."""
    affordable = np.log(noise.network.n) * noise.network.adjacency.nnz / _SEARCH_WORK
    return min(1 + max(float(np.sqrt(2 * noise.limits.margin)), affordable), WEAKEST_IF_HUGE)


def _components(
    noise: NetworkNoise, operator: Sparse, found: Outlying, rank: int | None, rng: np.random.Generator
) -> tuple[Components, Bulk]:
    """Every component of the scaled matrix, then any from the noise that make up a rank that was asked for."""
    values, vectors, further = found.values, found.vectors, noise.beyond_a_gap(found)
    count, below = len(values) + len(further), int(np.count_nonzero(values < 0))
    p_values, wanted = noise.p_values(values), min(max(count, rank or 0), operator.n)
    if wanted > len(values):
        values, vectors = extreme_eigenpairs(operator, wanted - below, below, rng)
        order = np.r_[wanted - below : wanted, : wanted - below]
        values, vectors = values[order], vectors[:, order]
        p_values = noise.p_values(values)
        p_values[count - len(further) : count] = further
    nodes, masses = (part[: len(part) - len(further)] for part in (found.nodes, found.masses))
    strengths, overlaps = np.zeros((2, wanted))
    strengths[:count], overlaps[:count] = noise.shrink(values[:count], nodes)
    vectors = np.multiply(vectors, units.fixed_signs(vectors), order="C")
    bulk = Bulk(nodes, masses / masses.sum(), float(nodes[0]), float(nodes[-1]))
    return Components(vectors, values, strengths, strengths * overlaps, overlaps, p_values), bulk


def _unscaled(components: Components, scaling: Array, places: Indices) -> Components:
    """A component's error is taken to lie where the component does, so its overlap is the same in the input's units."""
    vectors = components.vectors[places] * np.where(places >= 0, 1 / scaling[places], 0.0)[:, None]
    squares = np.einsum("ij,ij->j", vectors, vectors)
    vectors /= np.sqrt(squares)
    strengths, weights = components.strengths * squares, components.weights * squares
    components = replace(components, vectors=vectors, strengths=strengths, weights=weights)
    return components.select(components.by_strength())


def _with_posterior(record: Denoised, posterior: Posterior) -> Denoised:
    """Each refined component takes the eigenvalue and the p-value of the one that has its place by signed weight."""
    vectors, weights = posterior.signal.vectors, posterior.signal.weights
    earlier, signs = record.components.select(np.argsort(record.components.weights)), units.fixed_signs(vectors)
    overlaps = 1 / (1 + posterior.variances.sum(axis=0))
    components = Components(
        vectors * signs, earlier.eigenvalues, weights / overlaps, weights, overlaps, earlier.p_values
    )
    priors = posterior.priors.copy()
    priors[..., 1] *= (signs * np.sqrt(overlaps))[:, None]
    priors[..., 2] *= overlaps[:, None]
    deviations = np.sqrt(posterior.variances * overlaps)
    refinement = Refinement(
        np.ones(record.rank, bool), earlier.overlaps, record.relative_error, deviations, priors, 1.0
    )
    order = components.by_strength()
    return replace(
        record,
        components=components.select(order),
        relative_error=components.relative_error,
        refinement=refinement.select(order),
    )

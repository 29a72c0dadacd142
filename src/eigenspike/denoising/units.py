"""From the fit of the scaled, distinct rows back to the input's own rows and units."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np

from eigenspike.arrays import Array, Indices
from eigenspike.denoising.records import Components, Refinement


def unscaled(
    components: Components, refinement: Refinement, scaling: Array, places: Indices
) -> tuple[Components, Refinement]:
    """`places` gives each input row's place among those fitted, or −1 for one that gets zeros.

    Scaling back weighs the rows anew, both in what is known of a component and in what is not.
    """
    factors = np.where(places >= 0, 1 / scaling[places], 0.0)[:, None]
    vectors, deviations = components.vectors[places] * factors, refinement.deviations[places] * factors
    known = np.sum(vectors**2, axis=0)
    spreads = np.sum(refinement.deviations**2, axis=0)
    unknown = np.where(spreads > 0, np.sum(deviations**2, axis=0) / np.where(spreads > 0, spreads, 1), known)

    def reweighed(overlaps: Array) -> tuple[Array, Array]:
        whole = overlaps * known + (1 - overlaps) * unknown
        return overlaps * known / whole, whole

    overlaps, whole = reweighed(components.overlaps)
    strengths = components.strengths * whole
    components = replace(
        components,
        vectors=vectors / np.sqrt(known),
        strengths=strengths,
        weights=strengths * overlaps,
        overlaps=overlaps,
    )
    spectral_overlaps = reweighed(refinement.spectral_overlaps)[0]
    refinement = replace(refinement, deviations=deviations / np.sqrt(whole), spectral_overlaps=spectral_overlaps)
    order = components.by_strength()
    return components.select(order), refinement.select(order)


def diagonalised(components: Components) -> Components:
    """An exact signal as its own eigenpairs, which those of a scaled copy are not."""
    live = np.flatnonzero(components.weights)
    basis, triangle = np.linalg.qr(components.vectors[:, live])
    values, rotation = np.linalg.eigh(triangle * components.weights[live] @ triangle.T)
    order = np.argsort(-np.abs(values))
    vectors, weights = components.vectors.copy(), components.weights.copy()
    vectors[:, live], weights[live] = basis @ rotation[:, order], values[order]
    return replace(components, vectors=vectors * fixed_signs(vectors), strengths=weights.copy(), weights=weights)


def fixed_signs(vectors: Array) -> Array:
    """A component's sign is arbitrary: for each column, the one that makes the sum of its cubes positive."""
    return np.where(np.vecdot(vectors.T**2, vectors.T) < 0, -1.0, 1.0)


def wild_pairs(pairs: Indices, places: Indices, with_diagonal: bool) -> Indices:
    """The wild entries among the input's rows. Two copies of a row meet in its diagonal entry, which may be hidden."""
    if (places == np.arange(len(places))).all():
        return pairs
    kept = np.flatnonzero(places >= 0)
    counts = np.bincount(places[kept])
    ordered, ends = kept[np.argsort(places[kept], kind="stable")], np.cumsum(counts)

    def copies(place: int) -> list[int]:
        return list(ordered[ends[place] - counts[place] : ends[place]].tolist())

    found: list[tuple[int, ...]] = [pair for row, column in pairs.T for pair in product(copies(row), copies(column))]
    found += [
        pair
        for place in np.flatnonzero((counts > 1) & with_diagonal).tolist()
        for pair in combinations(copies(place), 2)
    ]
    return np.sort(np.array(found, np.intp).reshape(-1, 2))[:, ::-1].T

"""Components that are not orthogonal: two whose entries have means μ and μ′ meet at a cosine of μμ′.

What a rotationally invariant method sees of X is its own eigenvalues or singular values, which are then not the powers.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from eigenspike.arrays import Array
from eigenspike.model import AnyModel, TableModel
from eigenspike.priors import Prior
from eigenspike.theory.coverage import NoTheoryError


class PrincipalAxes(NamedTuple):
    """X in its own basis. Each side of a table has its own entry in `components`; a symmetric matrix has one."""

    powers: Sequence[float]
    """X's eigenvalues, or singular values, falling."""
    components: list[Array]
    """The true components as columns, with a row for each axis."""


def gram_matrix(priors: Sequence[Prior]) -> Array:
    """The limit of the inner products between independent components with these priors."""
    means = np.array([prior.mean for prior in priors])
    return np.asarray(np.outer(means, means) + np.diag(1 - means**2))


def principal_axes(model: AnyModel) -> PrincipalAxes:
    """Diagonalise G^½·diag(powers)·G^½, with a Gram matrix G for each side."""
    if model.is_orthogonal:
        return PrincipalAxes(model.powers, [np.eye(model.rank)] * len(model.sides))
    roots = [_root(gram_matrix(priors)) for priors in model.sides]
    core = (roots[0] * np.array(model.powers)) @ roots[-1]
    if isinstance(model, TableModel):
        left, powers, right = np.linalg.svd(core)
        components = [left.T @ roots[0], right @ roots[1]]
    else:
        powers, axes = np.linalg.eigh(core)
        powers, components = powers[::-1], [axes.T[::-1] @ roots[0]]
    return PrincipalAxes(np.where(abs(powers) > 1e-12 * abs(powers).max(), powers, 0.0).tolist(), components)


def principal_powers(model: AnyModel) -> Sequence[float]:
    """X's own eigenvalues or singular values, falling."""
    return model.powers if model.is_orthogonal else principal_axes(model).powers


def require_orthogonal(model: AnyModel, what: str) -> None:
    """Refuse a theory that takes the components one at a time."""
    if not model.is_orthogonal:
        raise NoTheoryError(
            f"Components whose priors have a mean are not orthogonal, and {what} is not known for them. "
            'Centre the priors, or use "spectral".'
        )


def _root(gram: Array) -> Array:
    values, vectors = np.linalg.eigh(gram)
    return np.asarray((vectors * np.sqrt(np.where(values > 1e-12, values, 0))) @ vectors.T)

"""The rank-one posterior mean, exactly, as one contour integral of Y's resolvent.

Writing the sphere's constraint as a Fourier integral over s leaves a Gaussian integral over the component:

    X̂ = ⟨(s − Y)⁻¹⟩ · v/(n√λ),  averaged with weight exp(nV(s)/2)·det(s − Y)^(−1/2),  V′ = τ/v.

The Gaussian prior's factor exp(−nτ²‖u‖⁴/4v) is a Fourier integral too. So its radius needs no integral of its own,
and only V changes: V′ = (s − m)/v − 1/τ. Here τ is the assumed strength, and m and v the assumed noise's mean and
variance.
"""

from collections.abc import Callable
from math import copysign, hypot, sqrt

import numpy as np

from eigenspike.arrays import Array
from eigenspike.laws.inversion import Complex
from eigenspike.model import Model
from eigenspike.priors import Gaussian

# The trapezoid rule on a hyperbola through the saddle point; its other half is the mirror image. It is good to about
# 1e-8 whether the integrand is nearly Gaussian or ruled by one branch point.
_STEPS = np.arange(42) / 8


def rank_one_weights(eigenvalues: Array, assumed: Model) -> Array:
    """The posterior mean's weight on each eigenvector."""
    n, (strength,), noise = len(eigenvalues), assumed.strengths, assumed.noise
    if abs(strength) * (np.abs(eigenvalues - noise.mean).max() + abs(strength)) < 1e-9 * noise.variance:
        return np.full(n, assumed.powers[0] / n)
    extreme = float(eigenvalues.max() if strength > 0 else eigenvalues.min())
    depths = extreme - eigenvalues
    offsets, coefficients = resolvent_expansion(assumed, n, extreme, *spectrum_transforms(depths))
    weights = np.zeros(n)
    for offset, coefficient in zip(offsets, coefficients, strict=True):
        weights += (coefficient / (offset + depths)).real
    return weights


def spectrum_transforms(depths: Array) -> tuple[Callable[[float], tuple[float, float]], Callable[[Complex], Complex]]:
    """The `traces` and `log_determinants` of a matrix whose eigenvalues lie at these depths below its extreme one."""

    def traces(offset: float) -> tuple[float, float]:
        inverses = 1 / (offset + depths)
        return float(inverses.sum()), float(inverses @ inverses)

    def log_determinants(offsets: Complex) -> Complex:
        return np.array([np.log((offset + depths) / (offsets[0].real + depths)).sum() for offset in offsets])

    return traces, log_determinants


def resolvent_expansion(
    assumed: Model,
    n: int,
    extreme: float,
    traces: Callable[[float], tuple[float, float]],
    log_determinants: Callable[[Complex], Complex],
) -> tuple[Complex, Complex]:
    """Offsets δₖ and coefficients cₖ such that the posterior mean is Re Σ cₖ(sₖ − Y)⁻¹, where sₖ = extreme + δₖ.

    `extreme` is Y's top eigenvalue, or its bottom one if the assumed strength, which must not be zero, is negative.
    Points are given as offsets from it, since under a loud signal they are closer to it than its rounding.
    `traces(δ)` returns the traces of (s − Y)⁻¹ and (s − Y)⁻² for a real δ. `log_determinants(δ)` returns ln det(s − Y),
    up to a constant and continuous along the points: the first is real, and the rest lie in the upper half-plane.
    """
    (strength,), noise = assumed.strengths.tolist(), assumed.noise
    side = copysign(1, strength)
    if isinstance(assumed.prior, Gaussian):
        slope, curvature = (extreme - noise.mean) / noise.variance - 1 / strength, 1 / noise.variance
    else:
        slope, curvature = strength / noise.variance, 0.0
    saddle, width = _saddle(n, side, slope, curvature, traces)

    def log_weight(moves: Complex) -> Complex:
        return np.asarray(n / 2 * moves * (slope + curvature * (saddle + moves / 2)))

    offsets, shares = contour_average(saddle, width, side, log_weight, log_determinants)
    return offsets, shares * noise.variance / (n * sqrt(assumed.snr))


def contour_average(
    saddle: float,
    width: float,
    side: float,
    log_weight: Callable[[Complex], Complex],
    log_determinants: Callable[[Complex], Complex],
) -> tuple[Complex, Complex]:
    """Offsets on a contour through the saddle, and shares whose real parts average over weight·det^(−1/2).

    `log_weight` takes moves away from the saddle.
    """
    moves = width * (1j * np.sinh(_STEPS) - side * (np.cosh(_STEPS) - 1) / 2)
    logarithms = log_determinants(saddle + moves)
    terms = np.exp(log_weight(moves) - (logarithms - logarithms[0]) / 2)
    terms *= np.cosh(_STEPS) + 0.5j * side * np.sinh(_STEPS)
    terms[0] /= 2
    return saddle + moves, terms / terms.sum().real


def _saddle(
    n: int, side: float, slope: float, curvature: float, traces: Callable[[float], tuple[float, float]]
) -> tuple[float, float]:
    """The offset where Y's H meets V′ = slope + curvature·offset, and the integrand's width there.

    1/|H| is concave in the distance from the spectrum. So replacing it by its tangent gives steps that rise to the
    root, and the first tangent is that of the extreme eigenvalue alone.
    """
    gap, height, rise = 0.0, 0.0, float(n)
    for _ in range(100):
        # Solve (height + rise·step)(target + curvature·step) = 1.
        target = side * slope + curvature * gap
        linear = rise * target + curvature * height
        root = hypot(rise * target - curvature * height, 2 * sqrt(rise * curvature))
        step = 2 * (1 - height * target) / (linear + root) if linear > 0 else (root - linear) / (2 * rise * curvature)
        gap += step
        first, second = traces(side * gap)
        height, rise = n / abs(first), n * second / first**2
        width = sqrt(2 / (second + n * curvature))
        if step < 0.01 * width:
            break
    return side * gap, width

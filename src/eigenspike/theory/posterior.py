"""The limit of a posterior that assumes Gaussian noise, one component at a time.

Given its squared radius q, a component's direction u has density ∝ exp(n·x·uᵀYu/2), where the coupling x is the
assumed strength times q, over the assumed variance. The spherical prior fixes q at 1, and the Gaussian lets it settle.
"""

from math import hypot, log, sqrt

from eigenspike.laws import Law
from eigenspike.theory.outliers import Outlier
from eigenspike.theory.spherical import rank_one_integral


def posterior_limit(law: Law, pair: Outlier, strength: float, assumed: Law, gaussian: bool) -> tuple[float, float]:
    """The posterior mean's weight on the eigenvector, per unit of assumed power, and the component's free energy.

    The weight is zero until the coupling exceeds H at the eigenvalue: below that, u stays spread over the sphere.
    """
    if strength == 0:
        return 0.0, 0.0
    radius = _squared_radius(law, pair, strength, assumed) if gaussian else 1.0
    size = strength * radius
    coupling = size / assumed.variance
    energy = coupling * (size / 4 + assumed.mean / 2) - rank_one_integral(law, coupling, pair) / 2
    return radius * max(1 - pair.hilbert / coupling, 0.0), energy + (radius - 1 - log(radius)) / 2


def _squared_radius(law: Law, pair: Outlier, strength: float, assumed: Law) -> float:
    """The q that minimises the free energy: τq + v/τ + m is the eigenvalue, or K(x) if u does not condense on it."""
    per_radius = strength / assumed.variance
    condensed = (pair.eigenvalue - assumed.mean - 1 / per_radius) / strength
    if condensed * per_radius / pair.hilbert >= 1:
        return condensed
    # With R held at the law's mean the equation is quadratic, and its root too small. From there Newton's method
    # rises to the true one, since K is convex.
    quadratic = strength * per_radius
    linear = 1 + (assumed.mean - law.mean) * per_radius
    root = hypot(linear, 2 * sqrt(quadratic))
    radius = 2 / (linear + root) if linear > 0 else (root - linear) / (2 * quadratic)
    for _ in range(100):
        inverse = law.invert(radius * per_radius)
        excess = 1 / radius + (inverse.r - assumed.mean) * per_radius - 1 - quadratic * radius
        step = excess / (quadratic + inverse.overlap / radius**2)
        radius += step
        # The free energy is stationary here, so its error is the square of this one.
        if step < 1e-6 * radius:
            break
    return float(radius)

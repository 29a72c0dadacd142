"""Noise laws: the eigenvalue distributions of rotationally invariant noise.

Give one to a `Model` as its `noise`. `Law` describes what they all offer.

Example:
    >>> import eigenspike as es
    >>> es.Model([1], noise=es.laws.TwoPoint()).noise.edges
    (-1.0, 1.0)
"""

from eigenspike.laws.base import Law
from eigenspike.laws.closed import MarchenkoPastur, Quartic, Semicircle, TwoPoint, Uniform
from eigenspike.laws.custom import Empirical, FromDensity
from eigenspike.laws.mixture import Mixture

__all__ = [
    "Empirical",
    "FromDensity",
    "Law",
    "MarchenkoPastur",
    "Mixture",
    "Quartic",
    "Semicircle",
    "TwoPoint",
    "Uniform",
]

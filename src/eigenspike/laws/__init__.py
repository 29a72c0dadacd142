"""Noise laws: the eigenvalue distributions of rotationally invariant noise."""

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

"""Limits at large n: numbers in, numbers out."""

from eigenspike.theory.coverage import NoTheoryError
from eigenspike.theory.spherical import spherical_integral
from eigenspike.theory.transitions import Thresholds, thresholds

__all__ = ["NoTheoryError", "Thresholds", "spherical_integral", "thresholds"]

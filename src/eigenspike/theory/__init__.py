"""Limits at large n: numbers in, numbers out."""

from eigenspike.theory.spherical import spherical_integral

__all__ = ["spherical_integral"]

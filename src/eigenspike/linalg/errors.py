"""Refusals that a caller may want to tell apart."""


class NotSymmetricError(ValueError):
    """The matrix differs from its transpose by more than its rounding."""

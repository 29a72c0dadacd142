"""The one way of saying that a question is sound, and has no answer here."""


class NoTheoryError(ValueError):
    """No theory covers this pair of models with this method. The message says why, and what to use instead.

    Bad input raises a plain `ValueError`, so catching this one does not hide a mistake.
    """

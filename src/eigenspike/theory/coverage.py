"""The one way of saying that a question is sound, and has no answer here."""


class NoTheoryError(ValueError):
    """No theory covers this pair of models with this method. The message says why, and what to use instead.

    Bad input raises a plain `ValueError`, so catching this one does not hide a mistake.

    Example:
        >>> import eigenspike as es
        >>> truth = es.Model([1], snr=4, noise=es.laws.Uniform())
        >>> try:
        ...     es.predict(truth, truth, "bayes")
        ... except es.NoTheoryError:
        ...     print(round(es.predict(truth, truth, "oamp").mse, 2))
        0.39
    """

"""The estimators. Each is a module with an algorithm, `estimate`, and that algorithm's limit, `predict`."""

from functools import cache
from importlib import import_module
from inspect import signature
from types import ModuleType
from typing import Any

import numpy as np

from eigenspike.arrays import Seed
from eigenspike.methods.results import Estimate, Prediction
from eigenspike.model import Model

METHODS = {
    "bayes": "eigenspike.methods.bayes",
    "spectral": "eigenspike.methods.spectral",
    "amp": "eigenspike.methods.amp",
    "oamp": "eigenspike.methods.oamp",
}

_load = cache(import_module)


def method_module(method: str) -> ModuleType:
    """The module of a method, imported on first use."""
    if not isinstance(method, str) or method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(map(repr, METHODS))}.")
    return _load(METHODS[method])


def predict(truth: Model, assumed: Model | None = None, method: str = "bayes", **options: Any) -> Prediction:
    """How well a method does as n grows, when the matrix follows `truth` and the method is built for `assumed`.

    `method` is "bayes", "spectral", "amp" or "oamp", and `options` are that method's own. Without `assumed`, the
    statistician knows the truth. The result's `price` is what the wrong assumptions add to the mean squared error.
    """
    assumed = truth if assumed is None else assumed
    module = method_module(method)
    require_models(truth=truth, assumed=assumed)
    require_options(method, "predict", options)
    prediction: Prediction = module.predict(truth, assumed, **options)
    matched = assumed == truth and options.get("denoiser") is None
    baseline = prediction if matched else _baseline(module, truth, options)
    return prediction if baseline is None else prediction.priced(baseline.priced(None))


def estimate(matrix: Any, assumed: Model, method: str = "bayes", *, rng: Seed = 0, **options: Any) -> Estimate:
    """Estimate X from the matrix Y = √snr·X + Z, taking the `assumed` model on trust.

    `method` is "bayes", "spectral", "amp" or "oamp", and `options` are that method's own. To learn the model from the
    matrix instead, use `denoise`.
    """
    module = method_module(method)
    require_models(assumed=assumed)
    require_options(method, "estimate", options)
    result: Estimate = module.estimate(matrix, assumed, rng=np.random.default_rng(rng), **options)
    return result


def require_models(**models: object) -> None:
    for name, model in models.items():
        if not isinstance(model, Model):
            raise ValueError(f"{name} is a {type(model).__name__}. Pass a model, such as Model(powers=[1], snr=4).")


def option_names(method: str, verb: str = "estimate") -> list[str]:
    """The options of a method's `predict` or `estimate`."""
    return [name for name in list(signature(getattr(method_module(method), verb)).parameters)[2:] if name != "rng"]


def require_options(method: str, verb: str, options: dict[str, Any]) -> None:
    """Refuse an option that the method's `predict` or `estimate` does not take."""
    if not options:
        return
    known = option_names(method, verb)
    if unknown := [name for name in options if name not in known]:
        remedy = f"Its options are {', '.join(known)}." if known else "It has none: leave it out."
        raise ValueError(f"The method {method!r} has no option {unknown[0]!r}. {remedy}")


def _baseline(module: ModuleType, truth: Model, options: dict[str, Any]) -> Prediction | None:
    """The same method built for the truth, or the module's own `baseline`. None where no theory covers that."""
    options = {name: value for name, value in options.items() if name != "denoiser"}
    try:
        baseline: Prediction = (
            module.baseline(truth, **options)
            if hasattr(module, "baseline")
            else module.predict(truth, truth, **options)
        )
    except ValueError:
        return None
    return baseline

"""The estimators. Each is a module with an algorithm, `estimate`, and that algorithm's limit, `predict`."""

from functools import cache
from importlib import import_module
from inspect import signature
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenspike.arrays import Seed
from eigenspike.methods.results import Estimate, Prediction
from eigenspike.model import AnyModel, TableModel, require_models
from eigenspike.theory.coverage import NoTheoryError

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

    from eigenspike.aliases import Entries
    from eigenspike.linalg.operator import Operator

METHODS = {
    "bayes": "eigenspike.methods.bayes",
    "spectral": "eigenspike.methods.spectral",
    "amp": "eigenspike.methods.amp",
    "oamp": "eigenspike.methods.oamp",
}
TABLE_METHODS = {name: f"eigenspike.methods.tables.{name}" for name in ("bayes", "spectral", "amp")}

_load = cache(import_module)


def method_module(method: str, model: AnyModel) -> ModuleType:
    """The module of a method for this kind of model, imported on first use."""
    modules, kind = (TABLE_METHODS, " for a table") if isinstance(model, TableModel) else (METHODS, "")
    if not isinstance(method, str) or method not in modules:
        raise ValueError(f"There is no method {method!r}{kind}. Choose from {', '.join(map(repr, modules))}.")
    return _load(modules[method])


def predict(truth: AnyModel, assumed: AnyModel | None = None, method: str = "bayes", **options: Any) -> Prediction:
    """How well a method does as n grows, when the data follow `truth` and the method is built for `assumed`.

    Args:
        truth: The `Model` or `TableModel` that makes the data.
        assumed: A model of the same kind. By default it is the truth, and "bayes" then gives the Bayes limit.
        method: "bayes" (the posterior mean), "spectral" (weighted eigenvectors), "amp" or "oamp" (optimal AMP).
        **options: The method's own, such as AMP's `start` and `iterations`. A wrong name's error lists them.

    Returns:
        A `Prediction`. Its `mse` is ‖X − X̂‖², its `overlaps` are squared cosines with the true components, and its
        `price` is what the wrong assumptions add to the mse.

    Raises:
        NoTheoryError: If no theory covers these models with this method.

    Example:
        >>> import eigenspike as es
        >>> es.predict(es.Model([1], snr=4), es.Model([1, 1], snr=4)).price
        0.25

    References:
        "The Role of Rank in Mismatched Low-Rank Symmetric Matrix Estimation", Theorem 8. "The price of ignorance: how
        much does it cost to forget noise structure in low-rank matrix estimation?", Theorems 1 and 2. Lelarge and
        Miolane 2019, for the Bayes limit. Dudeja, Liu and Ma, for optimal AMP.
    """
    assumed = truth if assumed is None else assumed
    require_models(truth=truth, assumed=assumed)
    require_options(method, assumed, "predict", options)
    module = method_module(method, assumed)
    prediction: Prediction = module.predict(truth, assumed, **options)
    matched = assumed == truth and options.get("denoiser") is None
    baseline = prediction if matched else _baseline(module, truth, options)
    return prediction if baseline is None else prediction.priced(baseline.priced(None))


def estimate(
    matrix: "Entries | LinearOperator[Any] | Operator",
    assumed: AnyModel,
    method: str = "bayes",
    *,
    rng: Seed = 0,
    **options: Any,
) -> Estimate:
    """Estimate X from Y = √snr·X + Z, taking a model on trust. To learn the model from Y, use `denoise` or `pca`.

    Args:
        matrix: Y, a symmetric matrix for a `Model` or a table for a `TableModel`, on the model's scale.
        assumed: The model that the method is built for.
        method: "bayes" (the posterior mean), "spectral" (weighted eigenvectors), "amp" or "oamp" (optimal AMP).
        rng: The seed of the start vectors and of the sampler.
        **options: The method's own, such as AMP's `start` and `iterations`. A wrong name's error lists them.

    Returns:
        An `Estimate`, with `to_dense()`, the `vectors` and their `weights`, and whether the method `converged`.

    Example:
        >>> import eigenspike as es
        >>> model = es.Model([2], snr=4)
        >>> es.estimate(model.sample(50, rng=0).matrix, model, "spectral").weights
        array([1.875])

    References:
        Those of `predict`, which gives each method's limit.
    """
    require_models(assumed=assumed)
    require_options(method, assumed, "estimate", options)
    result: Estimate = method_module(method, assumed).estimate(
        matrix, assumed, rng=np.random.default_rng(rng), **options
    )
    return result


def option_names(method: str, model: AnyModel, verb: str = "estimate") -> list[str]:
    """The options of a method's `predict` or `estimate`."""
    parameters = signature(getattr(method_module(method, model), verb)).parameters
    return [name for name in list(parameters)[2:] if name != "rng"]


def require_options(method: str, model: AnyModel, verb: str, options: dict[str, Any]) -> None:
    """Refuse an option that the method's `predict` or `estimate` does not take."""
    if not options:
        return
    known = option_names(method, model, verb)
    if unknown := [name for name in options if name not in known]:
        remedy = f"Its options are {', '.join(known)}." if known else "It has none: leave it out."
        raise ValueError(f"The method {method!r} has no option {unknown[0]!r}. {remedy}")


def _baseline(module: ModuleType, truth: AnyModel, options: dict[str, Any]) -> Prediction | None:
    """The same method built for the truth, or the module's own `baseline`. None where no theory covers that."""
    options = {name: value for name, value in options.items() if name != "denoiser"}
    try:
        baseline: Prediction = (
            module.baseline(truth) if hasattr(module, "baseline") else module.predict(truth, truth, **options)
        )
    except NoTheoryError:
        return None
    return baseline

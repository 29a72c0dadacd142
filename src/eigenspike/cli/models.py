"""The options that `predict` and `simulate` share: a true model, an assumed one, and a method."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

if TYPE_CHECKING:
    from eigenspike.laws import Law
    from eigenspike.model import Model
    from eigenspike.priors import Prior

_TRUTH = Parameter(group=Group("The truth", sort_key=0))
_ASSUMED = Parameter(group=Group("What is assumed (by default, the truth)", sort_key=1))
_METHOD = Parameter(group=Group("The method", sort_key=2))
_LIST = Parameter(consume_multiple=True, negative=(), show_default=False)

_LAWS = (
    "semicircle, two-point or uniform, each with an optional :MEAN,VARIANCE; "
    "quartic:MU; marchenko-pastur:RATIO; or empirical:FILE, a text file of eigenvalues"
)
_PRIORS = "spherical, gaussian, rademacher, sparse:DENSITY or discrete:VALUES:PROBABILITIES"


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """A command takes these as one parameter, `setting: ModelOptions = DEFAULT_SETTING`."""

    powers: Annotated[tuple[str, ...], _TRUTH, _LIST, Parameter(alias="--alpha")] = ("1",)
    """The power α of each component, as 2 1 or 2,1. By default one component, of power 1."""
    snr: Annotated[float, _TRUTH, Parameter(alias="--lambda-star")] = 1.0
    """The signal-to-noise ratio λ*."""
    noise: Annotated[str, _TRUTH, Parameter(help=f"The noise's law: {_LAWS}.")] = "semicircle"
    prior: Annotated[str, _TRUTH, Parameter(help=f"The components' prior: {_PRIORS}.")] = "spherical"
    assumed_powers: Annotated[tuple[str, ...] | None, _ASSUMED, _LIST, Parameter(alias="--beta")] = None
    """The assumed powers β. Their number is the assumed rank."""
    assumed_snr: Annotated[float | None, _ASSUMED, Parameter(alias="--lambda")] = None
    """The assumed signal-to-noise ratio λ."""
    assumed_noise: Annotated[str | None, _ASSUMED] = None
    """The assumed law. If the true one is not a semicircle, bayes assumes the standard semicircle."""
    assumed_prior: Annotated[str | None, _ASSUMED] = None
    """The assumed prior. If the true one is not Gaussian, bayes assumes the spherical."""
    method: Annotated[Literal["bayes", "spectral", "amp", "oamp"], _METHOD] = "bayes"
    """The estimator."""
    start: Annotated[str | None, _METHOD] = None
    """AMP's start: spectral, or its cosine with the truth."""
    iterations: Annotated[int | None, _METHOD] = None
    """How many steps AMP takes. By default, until it settles."""
    tuning: Annotated[Literal["data", "schedule"] | None, _METHOD] = None
    """Whether AMP tunes its denoiser from the data, or from the assumed model."""

    def models(self) -> tuple["Model", "Model"]:
        """The truth, and the assumed model."""
        from eigenspike.laws import Semicircle
        from eigenspike.model import Model
        from eigenspike.priors import Gaussian, Spherical

        truth = Model(_numbers(" ".join(self.powers), "--powers"), self.snr, _law(self.noise), _prior(self.prior))
        noise, prior = truth.noise, truth.prior
        if self.method == "bayes":
            noise = noise if isinstance(noise, Semicircle) else Semicircle()
            prior = prior if isinstance(prior, Gaussian) else Spherical()
        return truth, Model(
            _numbers(" ".join(self.assumed_powers), "--assumed-powers") if self.assumed_powers else truth.powers,
            truth.snr if self.assumed_snr is None else self.assumed_snr,
            _law(self.assumed_noise) if self.assumed_noise else noise,
            _prior(self.assumed_prior) if self.assumed_prior else prior,
        )

    def options(self) -> dict[str, Any]:
        """The method's own options, as far as they were given."""
        given: dict[str, Any] = {"start": self.start, "iterations": self.iterations, "tuning": self.tuning}
        if self.start not in (None, "spectral"):
            try:
                given["start"] = float(given["start"])
            except ValueError:
                raise ValueError(f"--start is {self.start!r}. Pass spectral, or a cosine such as 0.3.") from None
        return {name: value for name, value in given.items() if value is not None}


DEFAULT_SETTING = ModelOptions()


def describe_models(truth: "Model", assumed: "Model") -> list[dict[str, Any]]:
    """The two models as rows of a table."""
    return [
        {
            "model": name,
            "powers": " ".join(f"{power:g}" for power in model.powers),
            "snr": model.snr,
            "noise": repr(model.noise),
            "prior": repr(model.prior),
        }
        for name, model in (("truth", truth), ("assumed", assumed))
    ]


def _numbers(text: str, where: str) -> list[float]:
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError as error:
        raise ValueError(f"{where}: {error}. Give numbers, parted by commas or spaces.") from None


def _split(text: str) -> tuple[str, str]:
    """A name, in any case and with or without hyphens, and what follows its colon."""
    name, _, arguments = text.partition(":")
    return name.lower().replace("-", "").replace("_", ""), arguments


def _law(text: str) -> "Law":
    from pathlib import Path

    from eigenspike import laws

    name, arguments = _split(text)
    if name == "empirical" and arguments:
        return laws.Empirical(_numbers(Path(arguments).read_text(encoding="utf-8-sig"), arguments))
    numbers = _numbers(arguments, text)
    scaled = {"twopoint": laws.TwoPoint, "uniform": laws.Uniform}
    scaled |= dict.fromkeys(("semicircle", "gaussian", "goe"), laws.Semicircle)
    shaped = {"quartic": laws.Quartic, "marchenkopastur": laws.MarchenkoPastur}
    if name in scaled and len(numbers) in (0, 2):
        return scaled[name](*numbers)
    if name in shaped and len(numbers) == 1:
        return shaped[name](*numbers)
    raise ValueError(f"{text!r} is not a noise law. Choose {_LAWS}.")


def _prior(text: str) -> "Prior":
    from eigenspike import priors

    name, arguments = _split(text)
    match name, [_numbers(part, text) for part in arguments.split(":")]:
        case "spherical", [[]]:
            return priors.Spherical()
        case "gaussian", [[]]:
            return priors.Gaussian()
        case "rademacher", [[]]:
            return priors.Rademacher()
        case "sparse", [[density]]:
            return priors.Sparse(density)
        case "discrete", [values, probabilities]:
            return priors.Discrete(values, probabilities)
    raise ValueError(f"{text!r} is not a prior. Choose {_PRIORS}.")

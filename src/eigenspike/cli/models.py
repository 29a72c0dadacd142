"""The options that describe a true model, an assumed one, and a method."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

if TYPE_CHECKING:
    from eigenspike.laws import Law
    from eigenspike.model import AnyModel
    from eigenspike.priors import Prior

_TRUTH = Parameter(group=Group("The truth", sort_key=0))
_ASSUMED = Parameter(group=Group("What is assumed (by default, the truth)", sort_key=1))
_METHOD = Parameter(group=Group("The method", sort_key=2))
_LIST = Parameter(consume_multiple=True, negative=(), show_default=False)

_LAWS = (
    "semicircle, two-point or uniform, each with an optional :MEAN,VARIANCE; quartic:MU; marchenko-pastur:RATIO; "
    "empirical:FILE, a text file of eigenvalues; or mixture:WEIGHT@LAW/WEIGHT@LAW, where a number for LAW is an atom"
)
_PRIORS = (
    "spherical, gaussian, rademacher, sparse:DENSITY, discrete:VALUES:PROBABILITIES or scipy:NAME:PARAMETERS; "
    "or one for each power, parted by /"
)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TruthOptions:
    """A command takes these as one parameter, `truth: TruthOptions = DEFAULT_TRUTH`."""

    powers: Annotated[tuple[str, ...], _TRUTH, _LIST, Parameter(alias="--alpha")] = ("1",)
    """The power α of each component, as 2 1 or 2,1. By default one component, of power 1."""
    noise: Annotated[
        str | None, _TRUTH, Parameter(help=f"The noise's law, Gaussian by default; for a table, that of ZᵀZ: {_LAWS}.")
    ] = None
    prior: Annotated[str, _TRUTH, Parameter(help=f"The components' prior: {_PRIORS}.")] = "spherical"
    ratio: Annotated[float | None, _TRUTH] = None
    """Make it a table, with this many columns for each row."""
    row_prior: Annotated[str | None, _TRUTH] = None
    """A table's prior for the vectors with an entry for each row, if it is not --prior."""
    column_prior: Annotated[str | None, _TRUTH] = None
    """The same for its columns."""

    def model(self, snr: float = 1.0) -> "AnyModel":
        powers, noise = _numbers(" ".join(self.powers), "--powers"), _law(self.noise) if self.noise else None
        return self._build(powers, snr, noise, self._side_priors(self.prior, self.row_prior, self.column_prior))

    def _side_priors(self, both: str | None, rows: str | None, columns: str | None) -> list[Any]:
        """For each side of the model, its prior or list of priors, or None if it is not given."""
        if self.ratio is None and (rows or columns):
            raise ValueError("Only a table has a prior for its rows and one for its columns. Give its --ratio too.")
        texts = [both] if self.ratio is None else [rows or both, columns or both]
        listed = [[_prior(part) for part in text.split("/")] if text else [None] for text in texts]
        return [priors if len(priors) > 1 else priors[0] for priors in listed]

    def _build(self, powers: Sequence[float], snr: float, noise: "Law | None", priors: list[Any]) -> "AnyModel":
        from eigenspike.laws import Semicircle
        from eigenspike.model import Model, TableModel

        if self.ratio is None:
            return Model(powers, snr, noise or Semicircle(), *priors)
        return TableModel(powers, self.ratio, snr, noise, *priors)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ModelOptions(TruthOptions):
    """A command takes these as one parameter, `setting: ModelOptions = DEFAULT_SETTING`."""

    snr: Annotated[float, _TRUTH, Parameter(alias="--lambda-star")] = 1.0
    """The signal-to-noise ratio λ*."""
    assumed_powers: Annotated[tuple[str, ...] | None, _ASSUMED, _LIST, Parameter(alias="--beta")] = None
    """The assumed powers β. Their number is the assumed rank."""
    assumed_snr: Annotated[float | None, _ASSUMED, Parameter(alias="--lambda")] = None
    """The assumed signal-to-noise ratio λ."""
    assumed_noise: Annotated[str | None, _ASSUMED] = None
    """The assumed law. Where the method cannot use the true one, it assumes standard Gaussian noise."""
    assumed_prior: Annotated[str | None, _ASSUMED] = None
    """The assumed prior. Where bayes cannot use the true one, it assumes the spherical."""
    assumed_row_prior: Annotated[str | None, _ASSUMED] = None
    """The assumed prior for a table's rows."""
    assumed_column_prior: Annotated[str | None, _ASSUMED] = None
    """The assumed prior for its columns."""
    method: Annotated[Literal["bayes", "spectral", "amp", "oamp"], _METHOD] = "bayes"
    """The estimator."""
    start: Annotated[str | None, _METHOD] = None
    """AMP's start: spectral, or its cosine with the truth."""
    iterations: Annotated[int | None, _METHOD] = None
    """How many steps AMP takes. By default, until it settles."""
    tuning: Annotated[Literal["data", "schedule"] | None, _METHOD] = None
    """Whether AMP tunes its denoiser from the data, or from the assumed model."""

    def models(self) -> tuple["AnyModel", "AnyModel"]:
        """The truth, and the assumed model."""
        from eigenspike.laws import Semicircle
        from eigenspike.model import Model
        from eigenspike.priors import Gaussian, Spherical

        truth = self.model(self.snr)
        noise: Law | None = truth.noise
        if isinstance(truth, Model):
            priors = [truth.prior]
            if self.method == "bayes":
                noise = noise if isinstance(noise, Semicircle) else None
                priors = priors if isinstance(truth.prior, Gaussian) else [Spherical()]
        else:
            noise = noise if self.method == "spectral" else None
            priors = [Spherical()] * 2 if self.method == "bayes" else [truth.row_prior, truth.column_prior]
        powers = _numbers(" ".join(self.assumed_powers), "--assumed-powers") if self.assumed_powers else truth.powers
        given = self._side_priors(self.assumed_prior, self.assumed_row_prior, self.assumed_column_prior)
        # A list of assumed priors follows the powers as they were typed, and the truth's is sorted already.
        typed = powers if self.assumed_powers else _numbers(" ".join(self.powers), "--powers")
        order = sorted(range(len(typed)), key=typed.__getitem__, reverse=True)
        for side, prior in enumerate(given):
            if isinstance(prior, list) and len(prior) == len(order):
                priors[side] = [prior[place] for place in order]
            elif prior is not None:
                priors[side] = prior
        snr = truth.snr if self.assumed_snr is None else self.assumed_snr
        noise = _law(self.assumed_noise) if self.assumed_noise else noise
        return truth, self._build(sorted(powers, reverse=True), snr, noise, priors)

    def options(self) -> dict[str, Any]:
        """The method's own options, as far as they were given."""
        given: dict[str, Any] = {"start": self.start, "iterations": self.iterations, "tuning": self.tuning}
        if self.start not in (None, "spectral"):
            try:
                given["start"] = float(given["start"])
            except ValueError:
                raise ValueError(f"--start is {self.start!r}. Pass spectral, or a cosine such as 0.3.") from None
        return {name: value for name, value in given.items() if value is not None}


DEFAULT_TRUTH, DEFAULT_SETTING = TruthOptions(), ModelOptions()


def describe_model(model: "AnyModel") -> dict[str, Any]:
    """A model's fields, as a row of a table."""
    row = {field.name.replace("_", " "): getattr(model, field.name) for field in fields(model)}
    return row | {"powers": " ".join(f"{power:g}" for power in model.powers)}


def describe_models(truth: "AnyModel", assumed: "AnyModel") -> list[dict[str, Any]]:
    return [{"model": name} | describe_model(model) for name, model in (("truth", truth), ("assumed", assumed))]


def _numbers(text: str, where: str) -> list[float]:
    try:
        return [float(word) for word in text.replace(",", " ").split()]
    except ValueError as error:
        raise ValueError(f"{where}: {error}. Give numbers, parted by commas or spaces.") from None


def _number(text: str, where: str) -> float:
    if len(numbers := _numbers(text, where)) != 1:
        raise ValueError(f"{where}: {text!r} is not one number. Give one on each side of @, or a law after it.")
    return numbers[0]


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
    if name == "mixture" and all("@" in part for part in arguments.split("/")):
        weights, parts = zip(*(part.split("@", 1) for part in arguments.split("/")), strict=True)
        members = [_law(part) if part[:1].isalpha() else _number(part, text) for part in parts]
        return laws.Mixture(members, [_number(weight, text) for weight in weights])
    numbers = _numbers(arguments, text) if name != "mixture" else []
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
    if name == "scipy":
        return priors.FromDistribution(_distribution(*arguments.partition(":")[::2]))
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


def _distribution(name: str, parameters: str) -> Any:
    from scipy import stats

    family = getattr(stats, name, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ValueError(f"scipy.stats has no distribution {name!r}. Name one, as in scipy:laplace or scipy:t:5.")
    try:
        return family(*_numbers(parameters, f"scipy:{name}"))
    except TypeError:
        wanted = family.shapes or "no shape"
        raise ValueError(f"scipy:{name} takes {wanted}, then an optional location. Give them after a colon.") from None

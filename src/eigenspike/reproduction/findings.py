"""The noise paper's findings (i) to (v), tested on the predicted curves at each true SNR."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, TypeAlias

import pandas as pd

from eigenspike.reproduction.noise_paper import INFORMED, LAWS, RIGHT_SNR

# State evolution is run until the mse has settled to this.
_TOLERANCE = 1e-3
_MISMATCHED = ["Bayes", "GauSpec", "Gaussian AMP"]
_FIVE = [*_MISMATCHED, "OptSpec", "correct AMP"]


@dataclass(frozen=True)
class Case:
    """A finding under one noise and one assumed SNR. `where` gives the ranges of λ* that meet each condition."""

    noise: str
    assumed: str
    holds: bool
    where: dict[str, list[tuple[float, float]]]
    applies: bool
    """Whether the case meets the finding's conditions. One that does not is shown for contrast, and is not judged."""


@dataclass(frozen=True)
class Finding:
    number: str
    claim: str
    conditions: str
    verdict: str
    """One of "holds", "holds in some cases" and "does not hold"."""
    cases: list[Case]


class _Curves(NamedTuple):
    """A row for each true SNR, rising, and a column for each estimator."""

    mse: pd.DataFrame
    overlap: pd.DataFrame


_Result: TypeAlias = tuple[bool, dict[str, "pd.Series[bool]"]]


def _bayes_beats_amp(curves: _Curves) -> _Result:
    lead = curves.mse["Gaussian AMP"] - curves.mse["Bayes"]
    wins, loses = lead > _TOLERANCE, lead < -_TOLERANCE
    return bool(wins.any() and not loses.any()), {"Bayes is lower": wins, "AMP is lower": loses}


def _overlaps_coincide(curves: _Curves) -> _Result:
    overlaps = curves.overlap.filter(_FIVE)
    lowest, highest = overlaps.min(axis=1, skipna=False), overlaps.max(axis=1)
    equal = (highest - lowest < _TOLERANCE) & (lowest > _TOLERANCE)
    return bool(equal.iloc[-1]), {"they coincide above 0": equal}


def _bayes_matches_gauspec(curves: _Curves) -> _Result:
    equal = (curves.mse["Bayes"] - curves.mse["GauSpec"]).abs() < _TOLERANCE
    return bool(equal.all()), {"they are equal": equal}


def _knowing_the_noise_wins(curves: _Curves) -> _Result:
    excess = curves.mse.sub(curves.mse["OptSpec"], axis=0)
    equal, informed = (excess[name].abs() < _TOLERANCE for name in ("correct AMP", INFORMED))
    mismatched = excess.filter(_MISMATCHED)
    lowest = (mismatched > -_TOLERANCE).all(axis=1)
    holds = equal.all() and informed.iloc[-1] and lowest.all() and (mismatched > _TOLERANCE).any().all()
    return bool(holds), {"they are equal": equal, "also from start (7)": informed, "none is lower": lowest}


def _errors_rise(curves: _Curves) -> _Result:
    steps = curves.mse[["Bayes", "GauSpec"]].diff()
    holds = (steps > _TOLERANCE).any().all() and (steps < -_TOLERANCE).any().all()
    return bool(holds), {f"{name} rises": steps[name] > _TOLERANCE for name in steps}


class _Claim(NamedTuple):
    """A finding, its conditions, and its test. `applies` takes h̄, and whether the SNR is assumed rightly."""

    text: str
    conditions: str
    test: Callable[[_Curves], _Result]
    applies: Callable[[float, bool], bool] = lambda _, __: True


_FINDINGS = {
    "i": _Claim(
        "Mismatched Bayes has a lower mse than Gaussian AMP.", "λ = λ*, since that AMP knows the SNR", _bayes_beats_amp
    ),
    "ii": _Claim("At a large enough SNR, the overlaps coincide.", "", _overlaps_coincide),
    "iii": _Claim(
        "Bayes and GauSpec have the same mse.",
        "λ = λ* and h̄ ≥ 1, the paper's (12)",
        _bayes_matches_gauspec,
        lambda edge_hilbert, right: right and edge_hilbert >= 1,
    ),
    "iv": _Claim(
        "OptSpec and correct AMP have the same mse, and beat the mismatched estimators.",
        "AMP starts at the eigenvector, or at (7) with a large enough SNR",
        _knowing_the_noise_wins,
    ),
    "v": _Claim(
        "Neither the mse of Bayes nor that of GauSpec is monotone in the SNR.",
        "h̄ < 1, which lets them put a weight on noise",
        _errors_rise,
        lambda edge_hilbert, _: edge_hilbert < 1,
    ),
}


def check_findings(table: pd.DataFrame) -> list[Finding]:
    """Test each finding in each case that has its estimators: a noise, and an assumed SNR."""
    cases: dict[str, list[Case]] = {number: [] for number in _FINDINGS}
    for (noise, assumed), rows in table[table["n"].isna()].groupby(["noise", "assumed"], sort=False):
        curves = _Curves(*(rows.pivot(index="snr", columns="estimator", values=name) for name in ("mse", "overlap_1")))
        for number, claim in _FINDINGS.items():
            if claim.test is _bayes_beats_amp and "Gaussian AMP" not in curves.mse:
                continue
            holds, conditions = claim.test(curves)
            where = {condition: _ranges(met) for condition, met in conditions.items()}
            applies = claim.applies(LAWS[str(noise)].edge_hilberts[1], assumed == RIGHT_SNR)
            cases[number].append(Case(str(noise), str(assumed), holds, where, applies))
    return [
        Finding(number, claim.text, claim.conditions, _verdict(cases[number]), cases[number])
        for number, claim in _FINDINGS.items()
    ]


def _verdict(cases: list[Case]) -> str:
    holds = [case.holds for case in cases if case.applies]
    return "does not hold" if not any(holds) else "holds" if all(holds) else "holds in some cases"


def _ranges(met: "pd.Series[bool]") -> list[tuple[float, float]]:
    runs = [list(run) for is_met, run in groupby(met.index.tolist(), key=met.get) if is_met]
    return [(run[0], run[-1]) for run in runs]

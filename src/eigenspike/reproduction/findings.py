"""The noise paper's findings (i) to (v), tested on the predicted curves at each true SNR."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, TypeAlias

import pandas as pd

# State evolution is run until the mse has settled to this.
_TOLERANCE = 1e-3
_MISMATCHED = ["Bayes", "GauSpec", "Gaussian AMP"]


@dataclass(frozen=True)
class Case:
    """A finding under one noise and one assumed SNR. `where` gives the ranges of λ* that meet each condition."""

    noise: str
    assumed: str
    holds: bool
    where: dict[str, list[tuple[float, float]]]


@dataclass(frozen=True)
class Finding:
    number: str
    claim: str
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
    lowest, highest = curves.overlap.min(axis=1, skipna=False), curves.overlap.max(axis=1)
    equal = (highest - lowest < _TOLERANCE) & (lowest > _TOLERANCE)
    return bool(equal.iloc[-1]), {"they coincide above 0": equal}


def _bayes_matches_gauspec(curves: _Curves) -> _Result:
    equal = (curves.mse["Bayes"] - curves.mse["GauSpec"]).abs() < _TOLERANCE
    return bool(equal.all()), {"they are equal": equal}


def _knowing_the_noise_wins(curves: _Curves) -> _Result:
    excess = curves.mse.sub(curves.mse["OptSpec"], axis=0)
    equal, lowest = excess["correct AMP"].abs() < _TOLERANCE, (excess[_MISMATCHED] > -_TOLERANCE).all(axis=1)
    holds = equal.all() and lowest.all() and (excess[_MISMATCHED] > _TOLERANCE).any().all()
    return bool(holds), {"they are equal": equal, "none is lower": lowest}


def _errors_rise(curves: _Curves) -> _Result:
    steps = curves.mse[["Bayes", "GauSpec"]].diff()
    holds = (steps > _TOLERANCE).any().all() and (steps < -_TOLERANCE).any().all()
    return bool(holds), {f"{name} rises": steps[name] > _TOLERANCE for name in steps}


_FINDINGS: dict[str, tuple[str, Callable[[_Curves], _Result]]] = {
    "i": ("Mismatched Bayes has a lower mse than Gaussian AMP.", _bayes_beats_amp),
    "ii": ("At a large enough SNR, all five overlaps coincide.", _overlaps_coincide),
    "iii": ("Under certain conditions, Bayes and GauSpec have the same mse.", _bayes_matches_gauspec),
    "iv": ("OptSpec and correct AMP have the same mse, and beat the mismatched estimators.", _knowing_the_noise_wins),
    "v": ("Neither the mse of Bayes nor that of GauSpec is monotone in the SNR.", _errors_rise),
}


def check_findings(table: pd.DataFrame) -> list[Finding]:
    """Test each finding in each case: a noise, and an assumed SNR."""
    cases: dict[str, list[Case]] = {number: [] for number in _FINDINGS}
    for (noise, assumed), rows in table[table["n"].isna()].groupby(["noise", "assumed"], sort=False):
        curves = _Curves(*(rows.pivot(index="snr", columns="estimator", values=name) for name in ("mse", "overlap_1")))
        for number, (_, test) in _FINDINGS.items():
            holds, conditions = test(curves)
            where = {condition: _ranges(met) for condition, met in conditions.items()}
            cases[number].append(Case(str(noise), str(assumed), holds, where))
    return [Finding(number, claim, _verdict(cases[number]), cases[number]) for number, (claim, _) in _FINDINGS.items()]


def _verdict(cases: list[Case]) -> str:
    holds = [case.holds for case in cases]
    return "holds" if all(holds) else "holds in some cases" if any(holds) else "does not hold"


def _ranges(met: "pd.Series[bool]") -> list[tuple[float, float]]:
    runs = [list(run) for is_met, run in groupby(met.index.tolist(), key=met.get) if is_met]
    return [(run[0], run[-1]) for run in runs]

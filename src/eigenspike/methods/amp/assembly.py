"""State evolution at any rank, for a matrix or a table, put together from groups of components.

As n grows, an iterate that starts on one component keeps to it, and can be followed alone. Two things join them. A tie
starts its eigenvectors mixed, and iterates or components whose entries have a mean all share one direction.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from eigenspike.arrays import Array, Mask
from eigenspike.methods.amp.choices import Options, strongest_first
from eigenspike.methods.amp.iteration import MOST_ITERATIONS
from eigenspike.methods.amp.starts import require_cosine
from eigenspike.methods.overlaps import tied_spans
from eigenspike.methods.results import Prediction
from eigenspike.model import AnyModel
from eigenspike.priors import Prior
from eigenspike.theory.coverage import NoTheoryError
from eigenspike.theory.gram import gram_matrix, principal_axes
from eigenspike.theory.outliers import partners
from eigenspike.theory.points import MOST_LINEAR_ROWS, POINTS_LOG2, Moments, Points
from eigenspike.theory.ties import tie_rotations

# A tie's rotation is averaged over this many strata of its law, each of this many draws.
_ROTATIONS, _CANDIDATES = 16, 255
# A step costs the cube of the number of iterates, so those that evolve together get fewer points.
_JOINT_POINTS_LOG2 = 14
# An inner product this small between groups changes the mse by less than the points' own error.
_APART = 1e-3
# A trace that grows more slowly than this gains less than a factor of 3 in the longest run.
_UNSTABLE = 1.01
# A run that was cut off has an answer only if its last steps move the mse by less than this share of ‖X‖².
_STEADY, _LAST_STEPS = 1e-3, 4


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class AmpPrediction(Prediction):
    """State evolution. `mu`, `Sigma`, `Delta` and `B` are the noise paper's (13)–(18), a row for each product.

    They are None above rank one, and for a table.
    """

    history: dict[str, Array]
    """The "mse" and the "overlaps" after each iteration."""
    converged: bool
    diverged: bool
    swinging: bool = False
    """Whether it was to run until it settled, and its mse was still moving when it was stopped."""
    mu: Array | None = None
    Sigma: Array | None = None
    Delta: Array | None = None
    B: Array | None = None

    @property
    def failure(self) -> str | None:
        return "diverges" if self.diverged else "does not settle" if self.swinging else None


class Group(NamedTuple):
    """Assumed and true components that evolve together, by their places in the two models."""

    rows: list[int]
    components: list[int]
    loadings: list[Array]
    """For each side, rows × components: the unit combination that each row starts on, or zeros if it has none."""
    size_log2: int | None
    seed: int

    def points(self, priors: Sequence[Prior]) -> Points:
        """Points for the group's components, from all the priors of one side."""
        return Points([priors[place] for place in self.components], self.size_log2, self.seed)


class Run(NamedTuple):
    """A group's state evolution. `steps` has the moments of each side, for rows in the given `order`."""

    order: list[int]
    steps: list[list[Moments]]
    converged: bool
    diverged: bool
    leaks: Array
    """Rows × all true components: the factor by which a step at the end multiplies a trace of one in the other."""
    matrices: dict[str, Any] | None = None


# The variance of each entry of the matrix that splits a tie of these components, or None if they make no outlier.
Splitting: TypeAlias = Callable[[list[int]], Array | None]


def start_cosine(start: Any, iterations: int | None) -> float | None:
    """The cosine of an informed start, or None for the spectral one."""
    cosine = None if isinstance(start, str) and start == "spectral" else require_cosine(start)
    if iterations and iterations > MOST_ITERATIONS:
        raise NoTheoryError(f"State evolution covers {MOST_ITERATIONS} iterations. Ask for fewer, or use simulate.")
    return cosine


def assemble(
    truth: AnyModel, options: Options[AnyModel], run: Callable[[Group], Run], split: Splitting | None
) -> AmpPrediction:
    """The prediction from `run`, which follows one group. `split` is given for a spectral start."""
    assumed, everything = options.assumed, list(range(truth.rank))
    powers, coordinates = principal_axes(truth) if split else (truth.powers, [np.eye(truth.rank)] * len(truth.sides))
    axes, places = [np.linalg.pinv(side).T for side in coordinates], partners(powers, assumed.powers)
    ties = _mixed_ties(truth, options, tied_spans(powers, assumed.powers), split) if split else {}
    rotations = _typical_rotations(ties, truth.rank)

    def followed(rows: list[int], components: list[int]) -> list[tuple[Group, Run]]:
        """One run, or if the group holds a tie, one for each rotation."""
        mixed = any(tie[0] in components for tie in ties)
        picked = np.array([[place == places[row] for place in everything] for row in rows])
        linear = len(rows) <= MOST_LINEAR_ROWS and all(map(options.is_linear, rows))
        groups, size_log2 = [], None if linear else _JOINT_POINTS_LOG2 if mixed or len(rows) > 1 else POINTS_LOG2
        for seed, rotation in enumerate(rotations if mixed else rotations[:1]):
            loadings = [(picked @ rotation @ side)[:, components] for side in axes]
            groups.append(Group(rows, components, loadings, size_log2, seed))
        runs = [run(group) for group in groups]
        if not all(each.steps for each in runs):
            raise ValueError("The first iterate is not finite, so there is nothing to predict. Check the denoiser.")
        return list(zip(groups, runs, strict=True))

    if truth.is_orthogonal:
        parts = [followed(*members) for members in _partition(places, list(ties))]
        if not _share_a_mean(parts, truth):
            if not options.iterations:
                _require_stable(parts, options, split is not None)
            return _prediction(truth, options, parts)
    return _prediction(truth, options, [followed(list(range(assumed.rank)), everything)])


def _mixed_ties(
    truth: AnyModel, options: Options[AnyModel], spans: Mask, split: Splitting
) -> dict[tuple[int, ...], Array]:
    """The ties whose rotation matters: those with structure in their priors, and a denoiser that can see it."""
    ties = {}
    for row, span in enumerate(spans):
        tie = np.flatnonzero(span).tolist()
        gaussian = truth.is_orthogonal and all(priors[place].is_gaussian for priors in truth.sides for place in tie)
        if len(tie) > 1 and not gaussian and not options.is_linear(row) and (variances := split(tie)) is not None:
            ties[tuple(tie)] = variances
    if ties and not truth.is_orthogonal:
        raise NoTheoryError(
            "These components are not orthogonal, and X has tied eigenvalues: how its eigenvectors mix them is not "
            "known. Give the start's cosine with the truth instead, or use simulate."
        )
    return ties


def _typical_rotations(ties: dict[tuple[int, ...], Array], rank: int) -> Array:
    """Of many rotations sorted by how much they mix the components, the middle one of each stratum."""
    if not ties:
        return np.eye(rank)[None]
    rng, count = np.random.default_rng(0), _ROTATIONS * _CANDIDATES
    rotations = np.tile(np.eye(rank), (count, 1, 1))
    for tie, variances in ties.items():
        block = slice(tie[0], tie[-1] + 1)
        rotations[:, block, block] = tie_rotations(variances, count, rng)
    return rotations[np.argsort((rotations**4).sum(axis=(1, 2)))[_CANDIDATES // 2 :: _CANDIDATES]]


def _partition(places: list[int | None], ties: list[tuple[int, ...]]) -> list[tuple[list[int], list[int]]]:
    """Each row with its partner, or the rows of a tie with all of its components."""
    groups: dict[object, tuple[list[int], list[int]]] = {}
    for row, place in enumerate(places):
        components = () if place is None else next((tie for tie in ties if place in tie), (place,))
        groups.setdefault(components or row, ([], list(components)))[0].append(row)
    return list(groups.values())


def _share_a_mean(parts: list[list[tuple[Group, Run]]], truth: AnyModel) -> bool:
    """Whether, through their means, a group's iterates meet another's, or a component outside the group."""
    for side, priors in enumerate(truth.sides):
        means = [max(np.abs(step[side].means).max() for _, run in part for step in run.steps) for part in parts]
        for index, part in enumerate(parts):
            outside = [abs(prior.mean) for place, prior in enumerate(priors) if place not in part[0][0].components]
            if means[index] * max([0.0, *outside, *means[:index]]) > _APART:
                return True
    return False


def _require_stable(parts: list[list[tuple[Group, Run]]], options: Options[AnyModel], spectral: bool) -> None:
    """Refuse a state that a run at any real n would leave, for a component that no earlier row holds it off.

    The trace that grows starts at n^(−1/2) with a random sign. Linear steps from an eigenvector start with none.
    """
    found = [part[0] for part in parts]
    held = {row: group.components for group, run in found for row in group.rows if run.steps[-1][0].gram.any()}
    order = strongest_first(options.assumed.strengths)
    for group, run in found:
        for row, leaks in zip(run.order, run.leaks, strict=True):
            barred = [place for other in order[: order.index(row)] for place in held.get(other, [])]
            exposed = np.delete(leaks, [*group.components, *barred]).max(initial=0)
            if exposed > _UNSTABLE and row in held and not (run.diverged or (spectral and options.is_linear(row))):
                raise NoTheoryError(
                    f"AMP's component {row + 1} does not stay on the one that it starts from: it drifts to another, "
                    "after a number of steps that grows with n. Give a number of iterations, or use simulate."
                )


def _prediction(truth: AnyModel, options: Options[AnyModel], parts: list[list[tuple[Group, Run]]]) -> AmpPrediction:
    """Average over the rotations. A run that has ended stays as it was, and one that diverges ends them all."""
    runs = [run for part in parts for _, run in part]
    cut = [len(run.steps) for run in runs if run.diverged]
    steps = min(cut) if cut else options.iterations or max(len(run.steps) for run in runs)
    scores = [
        _scores(truth, options.assumed, [part[index % len(part)] for part in parts], steps)
        for index in range(max(map(len, parts)))
    ]
    mse, overlaps = (np.mean(values, axis=0) for values in zip(*scores, strict=True))
    overlaps = overlaps if len(truth.sides) > 1 else overlaps[..., 0]
    converged = all(run.converged for run in runs)
    moving = bool(np.ptp(mse[-_LAST_STEPS:]) > _STEADY * np.square(truth.powers).sum())
    return AmpPrediction(
        method="amp",
        mse=float(mse[-1]),
        overlaps=overlaps[-1],
        history={"mse": mse, "overlaps": overlaps},
        converged=converged,
        diverged=bool(cut),
        swinging=moving and not (converged or cut or options.iterations),
        **(runs[0].matrices or {} if truth.rank == options.assumed.rank == 1 else {}),
    )


def _scores(truth: AnyModel, assumed: AnyModel, runs: list[tuple[Group, Run]], steps: int) -> tuple[Array, Array]:
    """The mse at each step, and the overlaps by step, component and side."""
    sides, alpha, beta = len(truth.sides), np.array(truth.powers), np.array(assumed.powers)
    aligned = np.zeros((sides, steps, assumed.rank, truth.rank))
    grams = np.zeros((sides, steps, assumed.rank, assumed.rank))
    for group, run in runs:
        for step in range(steps):
            for side, moments in enumerate(run.steps[min(step, len(run.steps) - 1)]):
                aligned[side, step][np.ix_(run.order, group.components)] = moments.aligned
                grams[side, step][np.ix_(run.order, run.order)] = moments.gram
    true = np.array([gram_matrix(priors) for priors in truth.sides])
    mse = alpha @ (true[0] * true[-1]) @ alpha + beta @ (grams[0] * grams[-1]) @ beta
    mse -= 2 * beta @ (aligned[0] * aligned[-1]) @ alpha
    overlaps = np.zeros((steps, assumed.rank, sides))
    for row, span in enumerate(tied_spans(truth.powers, assumed.powers)):
        within, sizes = aligned[:, :, row, span], grams[:, :, row, row]
        projected = np.vecdot(within @ np.linalg.pinv(true[:, span][:, :, span]), within)
        overlaps[:, row] = (projected / np.where(sizes, sizes, 1)).T
    return np.maximum(mse, 0), overlaps

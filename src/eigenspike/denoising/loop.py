"""The one refit loop, with its one stopping rule."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

State = TypeVar("State")
Fitted = TypeVar("Fitted")

# The loop ends when a revision would move the matrix by less than this share of the bulk's standard deviation, in
# norm. An error of that size in a few directions moves the edge by less than its own fluctuations do.
NEGLIGIBLE = 0.3
_MOST_ROUNDS = 12


class Outcome(NamedTuple, Generic[State, Fitted]):
    state: State
    fit: Fitted  # of that state
    revision: State  # what that fit proposed
    settled: bool  # whether the proposal was not worth another fit, or the rounds ran out


def alternate(
    state: State, fit: Callable[[State], Fitted], revise: Callable[[State, Fitted], tuple[State, float]]
) -> Outcome[State, Fitted]:
    """Fit and revise in turn. `revise` gives the next state, and the norm of its change over the bulk's deviation."""
    rounds = 1
    while True:
        fitted = fit(state)
        revision, change = revise(state, fitted)
        if change <= NEGLIGIBLE or rounds == _MOST_ROUNDS:
            return Outcome(state, fitted, revision, change <= NEGLIGIBLE)
        state, rounds = revision, rounds + 1

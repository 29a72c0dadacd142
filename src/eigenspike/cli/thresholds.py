"""`eigenspike thresholds`."""

from typing import Annotated

from cyclopts import Parameter

from eigenspike.cli.models import DEFAULT_TRUTH, TruthOptions, describe_model
from eigenspike.cli.terminal import print_json, print_table

_MEANINGS = {
    "spinodal": "message passing that starts at the signal stays near it",
    "information": "the signal can be found, given unlimited time",
    "algorithmic": "message passing finds it",
    "spectral": "an eigenvalue leaves the bulk",
}


def thresholds(
    *,
    truth: TruthOptions = DEFAULT_TRUTH,
    component: int | None = None,
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Find the SNRs at which a signal can first be recovered: in principle, by message passing, and by an eigenvector.

    Parameters
    ----------
    component
        Which component, counting from 1 by falling power. By default, the first to pass each threshold.
    json
        Print one JSON object instead of tables.
    """
    from eigenspike import theory

    model = truth.model()
    if component is not None and not 1 <= component <= model.rank:
        raise ValueError(f"--component is {component}. Pass a number from 1 to {model.rank}.")
    found = theory.thresholds(model, None if component is None else component - 1)
    if json:
        print_json(found)
        return
    print_table([{name: value for name, value in describe_model(model).items() if name != "snr"}])
    print()
    values = {name: getattr(found, name) for name in _MEANINGS}
    print_table(
        [
            {"threshold": name, "snr": "not known" if value is None else value, "above it": _MEANINGS[name]}
            for name, value in values.items()
        ]
    )
    for low, high in found.hard or ():
        print(f"\nHard phase: message passing falls short of the Bayes limit from snr {low:.4g} to {high:.4g}.")

"""`eigenspike simulate`."""

from typing import Annotated, Any

from cyclopts import Parameter

from eigenspike.cli.models import DEFAULT_SETTING, ModelOptions, describe_models
from eigenspike.cli.terminal import print_json, print_table, progress


def simulate(
    *,
    setting: ModelOptions = DEFAULT_SETTING,
    n: Annotated[int, Parameter(name=["--n", "-n"])] = 1000,
    trials: int = 20,
    seed: Annotated[int, Parameter(alias="--rng")] = 0,
    dense: Annotated[bool, Parameter(negative=())] = False,
    json: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Measure a method's error on random matrices of any size, beside its prediction.

    Parameters
    ----------
    n
        The rows of the matrix or table, which is not formed: a million is fine.
    trials
        How many matrices to draw.
    seed
        The same seed gives the same numbers.
    dense
        Form the matrices, as a check on the fast routes.
    json
        Print one JSON object, with every trial, instead of tables.
    """
    from eigenspike import simulation

    truth, assumed = setting.models()
    with progress():
        run = simulation.simulate(
            truth, assumed, setting.method, n=n, trials=trials, rng=seed, dense=dense, **setting.options()
        )
        prediction = run.prediction
    if json:
        print_json(run.to_dict())
        return
    print_table(describe_models(truth, assumed))
    print()
    columns: dict[str, list[Any]] = {
        "": ["mse", *(name.replace("_", " ") for name in simulation.overlap_columns(assumed))],
        "simulated": [run.mse, *run.overlaps.flat],
        "standard error": [run.mse_stderr, *run.overlaps_stderr.flat],
    } | ({"predicted": [prediction.mse, *prediction.overlaps.flat]} if prediction else {})
    title = f"{setting.method} at n = {n:,}: {trials:,} {'trial' if trials == 1 else 'trials'} by the {run.route} route"
    print_table([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)], title)
    if prediction is None:
        print("\nNo theory covers this case; eigenspike predict says why.")
    if diverged := sum(outcome.diverged for outcome in run.outcomes):
        print(f"\n{diverged:,} of the trials diverged.")
    elif setting.iterations is None and (unsettled := sum(not outcome.converged for outcome in run.outcomes)):
        print(f"\n{unsettled:,} of the trials had not converged when they were stopped.")

"""`eigenspike predict`."""

from typing import Annotated, Any

from cyclopts import Parameter

from eigenspike.cli.models import DEFAULT_SETTING, ModelOptions, describe_models
from eigenspike.cli.terminal import print_json, print_table


def predict(*, setting: ModelOptions = DEFAULT_SETTING, json: Annotated[bool, Parameter(negative=())] = False) -> None:
    """Predict a method's error at large n, and the price of what it wrongly assumes.

    Parameters
    ----------
    json
        Print one JSON object instead of tables.
    """
    from eigenspike import methods

    truth, assumed = setting.models()
    values = methods.predict(truth, assumed, setting.method, **setting.options()).to_dict()
    if json:
        print_json(values)
        return
    print_table(describe_models(truth, assumed))
    print()
    print_table(_totals(values))
    print()
    columns = {"eigenvalue": "eigenvalues", "weight": "weights", "overlap": "overlaps"}
    print_table(
        [
            {"component": index + 1, "assumed power": power}
            | {title: float(values[name][index]) for title, name in columns.items() if name in values}
            for index, power in enumerate(assumed.powers)
        ]
    )


def _totals(values: dict[str, Any]) -> list[dict[str, Any]]:
    """Each single number of the prediction, beside the baseline's."""
    baseline = values["baseline"] or {}
    return [
        {
            "": name.replace("_", " "),
            f"assumed ({values['method']})": value,
            f"baseline ({baseline.get('method', 'none')})": baseline.get(name),
        }
        for name, value in values.items()
        if isinstance(value, int | float)
    ]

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
    prediction = methods.predict(truth, assumed, setting.method, **setting.options())
    values = prediction.to_dict()
    if json:
        print_json(values)
        return
    print_table(describe_models(truth, assumed))
    print()
    print_table(_totals(values))
    print()
    columns = {title: values[f"{title}s"] for title in ("eigenvalue", "weight") if f"{title}s" in values}
    titles = ["overlap"] if prediction.overlaps.ndim == 1 else ["row overlap", "column overlap"]
    columns |= dict(zip(titles, prediction.overlaps.reshape(assumed.rank, -1).T, strict=True))
    print_table(
        [
            {"component": index + 1, "assumed power": power}
            | {title: float(column[index]) for title, column in columns.items()}
            for index, power in enumerate(assumed.powers)
        ]
    )
    if prediction.note:
        print(f"\n{prediction.note}")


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

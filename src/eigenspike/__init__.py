"""Low-rank signal in a noisy symmetric matrix: denoise it, and predict what a wrong assumption costs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigenspike import laws, priors
    from eigenspike.files import read
    from eigenspike.fit import Fit, denoise, load
    from eigenspike.methods import estimate, predict
    from eigenspike.model import Model, TableModel
    from eigenspike.simulation import simulate
    from eigenspike.sweeps import plot_phases, plot_sweep, sweep
    from eigenspike.theory import NoTheoryError, spherical_integral, thresholds

__version__ = "0.1.0"
__all__ = [
    "Fit",
    "Model",
    "NoTheoryError",
    "TableModel",
    "denoise",
    "estimate",
    "laws",
    "load",
    "plot_phases",
    "plot_sweep",
    "predict",
    "priors",
    "read",
    "simulate",
    "spherical_integral",
    "sweep",
    "thresholds",
]

_HOMES = {
    "Fit": "fit",
    "Model": "model",
    "NoTheoryError": "theory",
    "TableModel": "model",
    "denoise": "fit",
    "estimate": "methods",
    "load": "fit",
    "plot_phases": "sweeps",
    "plot_sweep": "sweeps",
    "predict": "methods",
    "read": "files",
    "simulate": "simulation",
    "spherical_integral": "theory",
    "sweep": "sweeps",
    "thresholds": "theory",
}


def __getattr__(name: str) -> Any:
    """Import each public name on first use, so that the command starts without SciPy."""
    if name in ("adapters", "laws", "priors"):
        return import_module(f"eigenspike.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'eigenspike' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"eigenspike.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__

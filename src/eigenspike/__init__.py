"""Low-rank signal in a noisy matrix or table: denoise it, and predict what a wrong assumption costs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eigenspike import laws, priors
    from eigenspike.files import read, read_table
    from eigenspike.fit import Fit, denoise
    from eigenspike.methods import estimate, predict
    from eigenspike.model import Model, TableModel
    from eigenspike.principal import PCA, pca
    from eigenspike.restore import load
    from eigenspike.simulation import simulate
    from eigenspike.sweeps import plot_phases, plot_sweep, sweep
    from eigenspike.theory import NoTheoryError, spherical_integral, thresholds

__version__ = "0.1.0"
__all__ = [
    "PCA",
    "Fit",
    "Model",
    "NoTheoryError",
    "TableModel",
    "denoise",
    "estimate",
    "laws",
    "load",
    "pca",
    "plot_phases",
    "plot_sweep",
    "predict",
    "priors",
    "read",
    "read_table",
    "simulate",
    "spherical_integral",
    "sweep",
    "thresholds",
]

_HOMES = {
    "Fit": "fit",
    "Model": "model",
    "NoTheoryError": "theory",
    "PCA": "principal",
    "TableModel": "model",
    "denoise": "fit",
    "estimate": "methods",
    "plot_phases": "sweeps",
    "load": "restore",
    "pca": "principal",
    "plot_sweep": "sweeps",
    "predict": "methods",
    "read": "files",
    "read_table": "files",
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

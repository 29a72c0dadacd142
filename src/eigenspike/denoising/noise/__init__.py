"""The models of noise, and the one place where a matrix is given one."""

from eigenspike.denoising.glance import Glance
from eigenspike.denoising.noise.additive import Additive
from eigenspike.denoising.noise.base import NoiseModel
from eigenspike.denoising.noise.counts import Counts
from eigenspike.denoising.noise.covariance import Covariance
from eigenspike.denoising.records import Settings

__all__ = ["MODELS", "Additive", "Counts", "Covariance", "NoiseModel", "choose"]

# In the order in which they are tried. The last describes any matrix.
MODELS: dict[str, type[NoiseModel]] = {model.kind: model for model in (Counts, Covariance, Additive)}


def choose(glance: Glance, settings: Settings) -> NoiseModel:
    """The model that the user named or implied, or else the first that describes the matrix."""
    implied: dict[str, type[NoiseModel]] = {"n_samples": Covariance, "noise_level": Additive}
    stated = {name: model for name, model in implied.items() if getattr(settings, name) is not None}
    if settings.kind in MODELS:
        stated[f"kind={settings.kind!r}"] = MODELS[settings.kind]
    if len(set(stated.values())) > 1:
        raise ValueError(
            f"{' and '.join(stated)} describe different noise: n_samples is for a covariance, and noise_level for "
            "additive noise. Give only the one that fits this matrix."
        )
    candidates = stated.values() or (model for model in MODELS.values() if model.describes(glance))
    return next(iter(candidates)).of(glance, settings)

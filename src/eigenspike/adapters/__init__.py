"""The scikit-learn estimators, a module each."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError("eigenspike.adapters needs scikit-learn. Run pip install 'eigenspike[sklearn]'.") from error

from eigenspike.adapters.covariance import SpikeCovariance
from eigenspike.adapters.embedding import SpikeEmbedding
from eigenspike.adapters.pca import SpikePCA

__all__ = ["SpikeCovariance", "SpikeEmbedding", "SpikePCA"]

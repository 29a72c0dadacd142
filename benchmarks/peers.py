"""The weights that the peers give to a symmetric matrix's eigenvectors, from one decomposition."""

import numpy as np
from optht import optht
from screenot.ScreeNOT import computeOptThreshold, createPseudoNoise

# ScreeNOT must be given a bound on the rank.
RANK_BOUND = 20


def peer_weights(eigenvalues):
    singular = np.sort(np.abs(eigenvalues))[::-1]
    try:
        rank = optht(1, sv=singular)
    except ValueError:  # It fails when no value passes its threshold.
        rank = 0
    thresholds = {"optht": singular[rank], "ScreeNOT": computeOptThreshold(createPseudoNoise(singular, RANK_BOUND), 1)}
    return {name: eigenvalues * (np.abs(eigenvalues) > threshold) for name, threshold in thresholds.items()}

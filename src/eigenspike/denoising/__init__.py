"""From a matrix to its signal: prepare, find the spectrum, choose the rank, shrink and refine."""

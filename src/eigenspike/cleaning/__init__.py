"""The best estimate of a whole matrix: split the noise, fit a few candidates, and blend them by held-out error."""

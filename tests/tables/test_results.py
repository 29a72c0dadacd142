"""What a table's fit says of itself, and what `denoise` gains from a table."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from planted_tables import spiked

import eigenspike as es

TABLE, SIGNAL = spiked(np.random.default_rng(0), 900, 300, [3, 1.8])


def test_the_prices_are_the_errors_that_those_guesses_make():
    """Each error is known to about a tenth at this size."""
    (left, values, right), price = np.linalg.svd(TABLE, full_matrices=False), es.pca(TABLE).price().mse
    truncations = [np.sum((left[:, :k] * values[:k] @ right[:k] - SIGNAL) ** 2) for k in (2, 3)]
    assert price["truncation"] == pytest.approx(truncations[0], rel=0.1)
    assert price["rank one too high"] - price["this fit"] == pytest.approx(np.diff(truncations)[0], rel=0.1)
    assert price["white noise assumed"] == pytest.approx(price["this fit"], rel=0.01)


def test_the_plot_marks_each_component_beyond_the_noise():
    ax = Figure().add_subplot()
    es.pca(TABLE).plot(ax)
    (kept,) = (line for line in ax.lines if line.get_label() == "components kept")
    assert len(kept.get_xdata()) == 2
    assert min(kept.get_xdata()) > (1 + (1 / 3) ** 0.5) ** 2


def test_the_covariance_beats_the_samples_own_and_has_its_inverse(tmp_path):
    frame = pd.DataFrame(TABLE[:80, :40]).add_prefix("x")
    fit, truth = es.pca(frame), np.cov(SIGNAL[:, :40].T) + np.eye(40)
    covariance = fit.covariance()
    assert np.linalg.norm(covariance - truth) < 0.6 * np.linalg.norm(frame.cov() - truth)
    np.testing.assert_allclose(covariance @ fit.precision(), np.eye(40), atol=1e-9)
    fit.save(tmp_path / "fit.npz")
    with pytest.raises(ValueError, match="does not hold its table"):
        es.load(tmp_path / "fit.npz").covariance()
    pd.testing.assert_frame_equal(es.load(tmp_path / "fit.npz").covariance(frame), covariance)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_denoise_tells_loud_samples_from_factors_if_it_has_them(tmp_path, missing):
    rng = np.random.default_rng(1)
    table, signal = spiked(rng, 500, 100, [6, 4])
    truth = np.cov(signal.T) / np.sqrt(np.outer(*[signal.var(axis=0) + 1] * 2))
    table[:3] += 8 * rng.standard_normal((3, 100))
    table[rng.random(table.shape) < missing] = np.nan
    np.save(tmp_path / "table.npy", table)
    given = es.read(tmp_path / "table.npy", samples="rows")
    fit = es.denoise(given)
    assert (fit.rank, es.denoise(given.values).rank > 2) == (2, True)
    assert np.sum((fit.to_dense() - truth) ** 2) < 0.15 * np.sum(truth**2)
    assert np.linalg.eigvalsh(fit.cleaned())[0] > 0

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import eigenspike as es
from eigenspike.simulation import posterior
from eigenspike.simulation.band import Band
from eigenspike.simulation.posterior import posterior_summary
from eigenspike.simulation.secular import SpikedDiagonal


@settings(max_examples=80)
@given(
    strengths=st.lists(st.sampled_from([-2, 0, 0.5, 1, 3, 1e4, 1e7]), min_size=1, max_size=3),
    power=st.sampled_from([-1.5, 1]),
    snr=st.sampled_from([0, 1e-12, 0.3, 1, 9, 1e8, 1e14]),
    prior=st.sampled_from([es.priors.Spherical(), es.priors.Gaussian()]),
    noise=st.sampled_from(["band", "uniform", "two-point"]),
    n=st.sampled_from([8, 20, 100]),
)
def test_the_resolvent_gives_the_posterior_mean_of_the_dense_matrix(strengths, power, snr, prior, noise, n):
    assume(noise != "two-point" or snr < 1e8)  # rounding splits the dense matrix's ties, and so loud a model sees it
    rng, core = np.random.default_rng(n), np.diag(strengths).astype(float)
    poles = rng.uniform(-2, 2, n) if noise == "uniform" else np.resize([-1.0, 1.0], n)
    matrix = Band.draw(0, 1, core, n, rng) if noise == "band" else SpikedDiagonal.draw(poles, core, rng)
    assumed = es.Model([power], snr, es.laws.Semicircle(0.2, 1.5), prior)
    dense = matrix @ np.eye(n)
    exact = es.estimate((dense + dense.T) / 2, assumed).to_dense()
    on_frame, squared_norm = posterior_summary(matrix, assumed)
    size = np.linalg.norm(exact)
    np.testing.assert_allclose(on_frame, matrix.frame.T @ exact @ matrix.frame, atol=1e-6 * size)
    assert squared_norm == pytest.approx(size**2, rel=1e-6)


def test_a_loud_signal_keeps_its_tiny_error():
    run = es.simulate(es.Model([1], 1e10), n=10_000, trials=5)
    assert run.mse == pytest.approx(2e-10, rel=0.05)  # 1 − (1 − 1/λ)², whose spread is √(2/n)


@pytest.mark.parametrize("model", [es.Model([2]), es.TableModel([2], 0.5), es.TableModel([0.7], 2)])
def test_a_long_bands_resolvent_from_a_circle_gives_the_same_trial(model, monkeypatch):
    direct = es.simulate(model, n=5000, trials=1)
    monkeypatch.setattr(posterior, "_LONG_BAND", 0)
    assert es.simulate(model, n=5000, trials=1).mse == pytest.approx(direct.mse, abs=1e-8)

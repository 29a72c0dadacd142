import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from spiked import goe, sample_covariance, signal, spiked

import eigenspike as es


@pytest.fixture(scope="module")
def pair():
    """A labelled matrix and its replicate."""
    rng, names = np.random.default_rng(0), pd.Index([f"gene{number}" for number in range(200)], name="gene")
    planted = signal(200, [5.0, -3.0], rng)
    return [pd.DataFrame(planted + goe(200, rng), names, names) for _ in range(2)]


def test_labels_reach_every_table(pair):
    fit = es.denoise(pair[0])
    for table in (fit.components, fit.embedding(), fit.deviations, fit.to_dense(), fit.cleaned()):
        pd.testing.assert_index_equal(table.index, pair[0].index)
    assert isinstance(es.denoise(pair[0].to_numpy()).components, np.ndarray)


def test_the_same_call_gives_the_same_fit_and_a_caller_cannot_spoil_it(pair):
    fit = es.denoise(pair[0].to_numpy())
    fit.weights[:], fit.components[:] = 0, 0
    np.testing.assert_array_equal(fit.to_dense(), es.denoise(pair[0].to_numpy()).to_dense())
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).cleaned(), fit.cleaned())


def test_a_replicate_is_aligned_by_its_labels(pair):
    fit, backwards = es.denoise(pair[0]), pair[1].iloc[::-1, ::-1]
    assert fit.validate(backwards) == pytest.approx(fit.validate(pair[1].to_numpy()))
    assert fit.validate(backwards.iloc[:150, :150]) == pytest.approx(fit.validate(backwards), abs=0.03)
    with pytest.raises(ValueError, match="fewer than two labels"):
        fit.validate(pair[1].rename(index=str.upper, columns=str.upper))
    with pytest.raises(ValueError, match="independent copy"):
        fit.validate(pair[0])


def test_a_loaded_fit_cleans_only_the_matrix_that_was_fitted(pair, tmp_path):
    fit = es.denoise(pair[0])
    fit.save(tmp_path / "fit.npz")
    loaded, changed = es.load(tmp_path / "fit.npz"), pair[0].copy()
    changed.iloc[3, 3] += 0.01
    assert repr(loaded) == repr(fit)
    np.testing.assert_array_equal(loaded.cleaned(pair[0]), fit.cleaned())
    with pytest.raises(ValueError, match="does not hold its matrix"):
        loaded.cleaned()
    for other in (pair[1], changed, pair[0].iloc[1:, 1:], pair[0].iloc[::-1, ::-1]):
        with pytest.raises(ValueError, match="not the matrix that was fitted"):
            loaded.cleaned(other)


@given(st.integers(1, 14), st.data())
def test_any_small_symmetric_matrix_works_in_every_call(n, data):
    entries = st.sampled_from([0.0, 1.0, 2.0, 7.0, -1.0, 0.25]) | st.floats(-1e3, 1e3).filter(lambda x: abs(x) > 1e-6)
    lower = np.tril(data.draw(arrays.arrays(float, (n, n), elements=entries)))
    rank = data.draw(st.none() | st.integers(0, n))
    fit = es.denoise(lower + np.tril(lower, -1).T, rank=rank)
    assert rank in (None, fit.rank)
    assert fit.verdict in fit.summary()
    for values in (fit.to_dense(), fit.cleaned(), fit.embedding(), fit.price(), fit.p_values, fit.relative_error):
        assert np.isfinite(np.asarray(values)).all()


@given(st.integers(1, 16), st.integers(1, 6), st.booleans(), st.booleans(), st.integers(0, 2**32))
def test_a_tiny_covariance_with_repeats_and_gaps_has_a_fit(n, samples, whole, gaps, seed):
    rng = np.random.default_rng(seed)
    table = rng.standard_normal((n, samples))[rng.integers(n, size=n)]
    matrix = np.round(table @ table.T, 0 if whole else 15)
    matrix[0, 2::3] = matrix[2::3, 0] = np.nan if gaps else matrix[0, 2::3]
    assert np.isfinite(es.denoise((matrix + matrix.T) / 2).to_dense()).all()


def test_a_fit_of_rank_zero_can_be_drawn_reported_and_saved(tmp_path):
    fit = es.denoise(goe(100, np.random.default_rng(1)))
    fit.save(tmp_path / "fit.npz")
    fit.report(tmp_path / "fit.html")
    assert es.load(tmp_path / "fit.npz").components.shape == (100, 0)
    assert fit.plot().axes
    assert "Rank 0" in fit._repr_html_()


def test_the_prices_are_what_those_estimates_really_cost():
    matrix, planted = spiked("uniform", 1200, [3.0, 2.2], np.random.default_rng(2))
    fit, (values, vectors) = es.denoise(matrix, refine=False), np.linalg.eigh(matrix)
    top, frame = values[:-4:-1], vectors[:, :-4:-1]
    weights = {
        "this fit": [*fit.weights, 0],
        "truncation": [*top[:2], 0],
        "Gaussian noise assumed": [*np.sqrt(top[:2] ** 2 - 4), 0],
        "rank one too low": [fit.weights[0], 0, 0],
        "rank one too high": [*fit.weights, top[2]],
    }
    for name, chosen in weights.items():
        measured = np.sum(((frame * chosen) @ frame.T - planted) ** 2)
        assert fit.price().loc[name, "mse"] == pytest.approx(measured, rel=0.1)


def test_an_additive_fit_is_a_model_that_predicts_its_own_error():
    fit = es.denoise(spiked("uniform", 600, [4.0, -3.0], np.random.default_rng(3))[0], refine=False)
    predicted = es.predict(fit.model, fit.model, method="spectral")
    assert predicted.mse / np.sum(fit.strengths**2) == pytest.approx(fit.relative_error, rel=1e-6)
    with pytest.raises(ValueError, match="additive"):
        _ = es.denoise(sample_covariance(60, 200, [9.0], np.random.default_rng(4))[0]).model


@pytest.mark.parametrize("option", [{"kind": "network"}, {"rank": -1}, {"rank": 9}, {"rank": 1.5}, {"false_alarm": 0}])
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        es.denoise(np.eye(4), **option)

"""Fits that the first release saved. Each .npz in format_1/ is one, beside the matrix that it was made from."""

from pathlib import Path

import numpy as np
import pytest

import eigenspike as es

FOLDER = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("name", ["additive", "covariance", "counts", "gaps"])
def test_a_fit_in_format_1_opens_whole_and_cleans_its_matrix(name, tmp_path):
    fit = es.load(FOLDER / f"{name}.npz")
    with np.load(FOLDER / f"{name}.npz") as saved, np.load(FOLDER / f"{name}-input.npz") as given:
        matrix, truth = given["matrix"], given["truth"]
        for part in ("strengths", "weights", "overlaps", "p_values"):
            np.testing.assert_array_equal(getattr(fit, part), saved[f"components.{part}"])
        np.testing.assert_array_equal(fit.components, saved["components.vectors"])
        assert len(fit.wild_entries) == len(saved["wild.values"])
    assert fit.kind == ("additive" if name == "gaps" else name)
    assert fit.verdict in fit.summary()
    seen = np.tril(~np.isnan(matrix), -1)
    assert np.sum((fit.cleaned(matrix) - truth)[seen] ** 2) < 0.8 * np.sum((matrix - truth)[seen] ** 2)
    fit.save(tmp_path / "again.npz")
    np.testing.assert_array_equal(es.load(tmp_path / "again.npz").to_dense(), fit.to_dense())

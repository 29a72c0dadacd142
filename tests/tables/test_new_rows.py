"""`transform`, and fits that have been saved."""

import numpy as np
import pandas as pd
import pytest
from planted_tables import calls, counts, spiked, write_bed
from scipy import sparse

import eigenspike as es


def two_groups(rng, m, n, strength=2.2):
    return spiked(rng, m, n, [strength], left=(-1.0) ** np.arange(m)[:, None])[0]


def with_gaps(rng, m, n):
    return np.where(rng.random((m, n)) < 0.3, np.nan, two_groups(rng, m, n))


DRAWS = {
    "measurements": two_groups,
    "gaps": with_gaps,
    "counts": lambda rng, m, n: sparse.csr_array(counts(rng, m, n, 2, change=0.05)[0]),
    "genotypes": lambda rng, m, n: calls(rng, m, n, 2, drift=0.025)[0],
}


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("name", DRAWS)
def test_new_rows_land_as_far_out_as_fitted_ones(name, refine):
    """Plain projections would fall short by a third or more here. The ratio's standard error is about 0.03."""
    table, signs = DRAWS[name](np.random.default_rng(3), 600, 1500), (-1.0) ** np.arange(300)
    fit = es.pca(table[:300], refine=refine)
    new = fit.transform(table[300:])
    assert fit.overlaps[0, 1] < 0.7
    assert signs @ new[:, 0] / (signs @ fit.scores[:, 0]) == pytest.approx(1, abs=0.1)
    assert np.linalg.norm(new) / np.linalg.norm(fit.scores) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("name", DRAWS)
def test_a_fitted_row_gets_its_own_score_in_any_company(name):
    table = DRAWS[name](np.random.default_rng(0), 120, 400)
    fit = es.pca(table[:100], rank=2)
    mixed = fit.transform(table[90:].astype(np.float32))
    np.testing.assert_array_equal(mixed[:10], fit.scores[90:])
    np.testing.assert_allclose(mixed[-1:], fit.transform(table[-1:]), rtol=1e-4)


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(two_groups(np.random.default_rng(0), 400, 60, 4) * np.arange(1, 61) + 9).add_prefix("x")


def test_variables_are_matched_by_name(frame):
    fit, new = es.pca(frame[:300]), frame[300:]
    found = fit.transform(new.iloc[:, ::-1].assign(note="text", extra=1.0))
    pd.testing.assert_frame_equal(found, fit.transform(new))
    assert found.index.equals(new.index)
    np.testing.assert_allclose(fit.transform(sparse.csr_array(new.to_numpy())), found, atol=1e-9)


def test_other_columns_are_refused(frame):
    fit = es.pca(frame)
    with pytest.raises(ValueError, match="lack the fit's column 'x7'"):
        fit.transform(frame.drop(columns="x7"))
    with pytest.raises(ValueError, match="59 columns, and the fit has 60"):
        fit.transform(frame.to_numpy()[:, 1:])
    with pytest.raises(ValueError, match="infinite"):
        fit.transform(frame.assign(x1=np.inf))


def test_a_row_with_no_entries_lands_at_the_centre(frame):
    assert es.pca(frame, refine=False).transform(np.full((1, 60), np.nan)).tolist() == [[0]]


def test_markers_are_matched_by_allele_and_strand(tmp_path):
    table, names = calls(np.random.default_rng(0), 130, 800, 2)[0], np.array([f"rs{j}" for j in range(800)])
    es.pca(es.read_table(write_bed(tmp_path / "panel.bed", table[:100]))).save(tmp_path / "fit.npz")
    fit, new, case = es.load(tmp_path / "fit.npz"), table[100:], np.arange(800) % 5
    # As fitted, swapped, on the other strand, both, and another variant altogether.
    first, second = np.array(list("ACTGA"))[case], np.array(list("CAGTT"))[case]
    recoded = np.where(np.isin(case, (1, 3)), 2 - new, new)
    path = write_bed(tmp_path / "new.bed", recoded[:, ::-1], names[::-1], first[::-1], second[::-1])
    expected = fit.transform(np.where(case == 4, np.nan, new))
    np.testing.assert_allclose(fit.transform(es.read_table(path)), expected, atol=1e-9)
    with pytest.raises(ValueError, match="lack 500 of the fit's 800 markers"):
        fit.transform(es.read_table(write_bed(tmp_path / "few.bed", new[:, :300])))


def test_a_saved_fit_is_the_same_fit(frame, tmp_path):
    fit = es.pca(frame[:300])
    fit.save(tmp_path / "fit.npz")
    loaded = es.load(tmp_path / "fit.npz")
    assert fit.refined.any()
    assert loaded.summary() == fit.summary()
    for ask in (lambda pca: pca.to_dense(), lambda pca: pca.transform(frame), lambda pca: pca.price()):
        pd.testing.assert_frame_equal(ask(loaded), ask(fit))


def test_a_saved_fit_whose_parts_disagree_is_refused(frame, tmp_path):
    es.pca(frame).save(tmp_path / "fit.npz")
    with np.load(tmp_path / "fit.npz") as arrays:
        np.savez(tmp_path / "cut.npz", **{**arrays, "projector.basis": arrays["projector.basis"][1:]})
    with pytest.raises(ValueError, match="damaged"):
        es.load(tmp_path / "cut.npz")

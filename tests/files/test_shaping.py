import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from eigenspike.files import read
from eigenspike.files.shaping import correlation, square
from eigenspike.labelled import Table


@pytest.fixture
def returns():
    values = np.random.default_rng(0).normal(size=(60, 5)).cumsum(axis=1).round(6)
    return pd.DataFrame(values, pd.date_range("2020-01-01", periods=60, name="day traded"), list("abcde"))


@given(seed=st.integers(0, 99), missing=st.sampled_from([0, 0.1, 0.6]), scale=st.sampled_from([1e-200, 1, 1e200]))
def test_the_correlation_is_pairwise_complete_in_any_units(seed, missing, scale):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(25, 6)) + 100
    table[3:][rng.random((22, 6)) < missing] = np.nan
    found = correlation(Table(scale * table)).values
    np.testing.assert_allclose(found, pd.DataFrame(table).corr(min_periods=3), atol=1e-9)
    assert (found == found.T).all()


@pytest.mark.parametrize("index", ["dates", "none", "positions", "serial"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("samples", ["rows", "columns"])
def test_a_table_of_observations_gives_its_variables_correlation(tmp_path, returns, index, header, samples):
    returns.iloc[50, 2] = np.nan
    returns.index = {"positions": range(60), "serial": range(43831, 43891)}.get(index, returns.index)
    if samples == "rows":
        returns.to_csv(tmp_path / "r.csv", index=index != "none", header=header)
    else:
        returns.T.to_csv(tmp_path / "r.csv", header=index != "none", index=header)
    found = read(tmp_path / "r.csv", samples=samples)
    np.testing.assert_allclose(found.values, returns.corr(), atol=1e-12)
    assert found.labels == (tuple("abcde") if header else None)


def test_whole_numbers_above_measurements_are_their_names(tmp_path, returns):
    returns.set_axis([90, 14, 7, 55, 3], axis=1).to_csv(tmp_path / "r.csv", index=False)
    assert read(tmp_path / "r.csv", samples="rows").labels == (90, 14, 7, 55, 3)


def test_a_table_that_is_not_square_points_to_the_option(tmp_path, returns):
    returns.to_excel(tmp_path / "r.xlsx")
    with pytest.raises(ValueError, match=r"60 rows and 5 columns.*--samples rows"):
        read(tmp_path / "r.xlsx")
    np.testing.assert_allclose(read(tmp_path / "r.xlsx", samples="rows").values, returns.corr())


def test_variables_that_never_vary_are_left_out_and_named(returns, caplog):
    found = correlation(Table(returns.assign(b=0.1, d=np.nan).to_numpy(), columns=tuple("abcde")))
    assert found.labels == ("a", "c", "e")
    assert "b, d" in caplog.text
    np.testing.assert_allclose(found.values, returns[["a", "c", "e"]].corr())


def test_a_row_of_totals_is_not_taken_for_a_sample(tmp_path, returns):
    pd.concat([returns, returns.sum().to_frame("Total").T]).to_csv(tmp_path / "r.csv")
    with pytest.raises(ValueError, match="line 62 is a row of totals"):
        read(tmp_path / "r.csv", samples="rows")


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("how", "entry"), {"mean": 150, "sum": 300, "max": 200, "lower": 100, "upper": 200}.items())
def test_symmetrizing_keeps_the_diagonal_and_does_not_overflow(form, how, entry):
    found = square(Table(form(np.array([[1, 200], [100, 2]], dtype=np.uint8))), how).values
    assert sparse.csr_array(found).toarray().tolist() == [[1, entry], [entry, 2]]


def test_a_triangle_of_zeros_is_not_guessed_at():
    assert square(Table(np.tri(3)), None).values[0, 2] == 0


def test_a_wrong_option_is_refused_before_reading():
    with pytest.raises(ValueError, match="samples must be one of"):
        read("anything.csv", samples="row")

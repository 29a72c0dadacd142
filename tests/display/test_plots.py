from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from made_records import made_record
from matplotlib import pyplot
from scipy.special import roots_chebyu

from eigenspike.denoising.records import Bulk
from eigenspike.display import plots


def drawn(record):
    ax = plots.blank_figure().add_subplot()
    plots.spectrum(record, ax).savefig(BytesIO(), format="raw", dpi=30)
    return ax


def across(ax, values):
    """Where values fall, from 0 at the left of the axes to 1 at the right."""
    return (ax.transData + ax.transAxes.inverted()).transform([(value, 0) for value in values])[:, 0]


@pytest.mark.parametrize("units", [1e-13, 1e13])
@pytest.mark.parametrize("largest", [3.3, 1e6])
def test_the_noise_and_every_component_can_be_seen(units, largest):
    record = made_record()
    eigenvalues = units * np.array([largest, -2.5])
    bulk = Bulk(units * record.bulk.nodes, record.bulk.masses, -2 * units, 2 * units)
    ax = drawn(replace(record, bulk=bulk, components=replace(record.components, eigenvalues=eigenvalues)))
    assert ax.lines[0].get_xdata().tolist() == eigenvalues.tolist()
    lowest, lower_edge, upper_edge, highest = across(ax, [eigenvalues[1], -2 * units, 2 * units, eigenvalues[0]])
    assert 0 < lowest < lower_edge < upper_edge - 0.25 < highest < 1


def test_quadrature_nodes_are_drawn_as_the_density_that_they_stand_for():
    nodes, masses = roots_chebyu(30)
    heights, bins, _ = (
        drawn(replace(made_record(), bulk=Bulk(2 * nodes, masses / masses.sum(), -2, 2))).patches[0].get_data()
    )
    semicircle = np.sqrt(4 - ((bins[1:] + bins[:-1]) / 2) ** 2) / (2 * np.pi)
    np.testing.assert_allclose(heights / np.diff(bins), semicircle, atol=0.03)  # a tenth of its peak


@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("atom", [0.0, 1.0])
def test_noise_that_is_one_atom_is_one_bar(rank, atom):
    ax = drawn(replace(made_record(rank=rank), bulk=Bulk(np.array([atom]), np.ones(1), atom, atom)))
    assert np.count_nonzero(ax.patches[0].get_data().values) == 1
    assert 0 < across(ax, [atom])[0] < 1


def test_each_refined_component_has_its_prior_drawn():
    (ax,) = plots.priors(made_record(), plots.blank_figure()).axes
    shares, bins, _ = ax.patches[1].get_data()
    np.testing.assert_allclose(shares[np.searchsorted(bins, [-1, 1]) - 1], 0.5)
    assert not plots.priors(made_record(rank=0), plots.blank_figure()).axes


@pytest.mark.parametrize(("rank", "label"), [(0, ""), (1, "rows"), (3, "component 2")])
def test_an_embedding_of_any_rank_is_drawn_on_a_figure_that_pyplot_can_show(rank, label):
    figure = plots.embedding(np.arange(30.0).reshape(10, 3)[:, :rank])
    assert pyplot.fignum_exists(figure.number)
    pyplot.close(figure)
    assert figure.axes[0].get_ylabel() == label

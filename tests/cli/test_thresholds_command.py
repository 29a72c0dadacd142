import json
import os
import subprocess
import sys

import pytest
from scipy import stats

import eigenspike as es
from eigenspike import laws, priors
from eigenspike.cli import main
from eigenspike.cli.models import ModelOptions


def output(capsys, line):
    with pytest.raises(SystemExit, match="0"):
        main(line.split())
    return capsys.readouterr().out


def test_the_thresholds_are_shown_with_the_hard_phase_or_as_unknown(capsys):
    assert "from snr 0.7473 to 1.005" in output(capsys, "thresholds --prior sparse:0.05")
    assert "not known" in output(capsys, "thresholds --noise quartic:0")
    shown = json.loads(output(capsys, "thresholds --ratio 0.25 --powers 2 1 --component 2 --json"))
    assert shown["spectral"] == pytest.approx(0.5)


def test_a_table_is_predicted_and_simulated_with_both_overlaps(capsys):
    for command in "predict", "simulate -n 50 --trials 2":
        assert "column overlap" in output(capsys, f"{command} --ratio 2 --snr 4 --row-prior rademacher")


def test_mixtures_distributions_and_lists_of_priors_can_be_typed():
    typed = {"powers": ("1", "2"), "noise": "mixture:1@-2/3@uniform:0,2", "prior": "scipy:t:5/rademacher"}
    listed = [priors.FromDistribution(stats.t(5)), priors.Rademacher()]
    truth = es.Model([1, 2], 1, laws.Mixture([-2, laws.Uniform(0, 2)], [1, 3]), listed)
    assert truth.prior == tuple(listed[::-1])
    assert ModelOptions(**typed, method="amp").models() == (truth, truth)
    assert ModelOptions(**typed, method="amp", assumed_prior=typed["prior"]).models()[1] == truth


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--component 2", "from 1 to 1"),
        ("--row-prior rademacher", "--ratio"),
        ("--noise mixture:uniform", "WEIGHT@LAW"),
        ("--noise mixture:1@/1@0", "not one number"),
        ("--prior scipy:ttest_ind", "no distribution"),
        ("--prior scipy:t", "takes df"),
        ("--prior rademacher/rademacher", "one for each"),
    ],
)
def test_bad_options_end_in_a_remedy(line, message, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["thresholds", *line.split()])
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("line", ["predict", "--help"])
def test_a_closed_pipe_ends_the_command_quietly(line):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "eigenspike", line], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_the_theory_loads_nothing_heavy():
    heavy = {"scipy.stats", "scipy.optimize", "numba"}
    code = f"import sys, eigenspike.laws, eigenspike.theory; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

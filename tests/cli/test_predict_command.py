import json

import pytest

import eigenspike as es
from eigenspike import laws, priors
from eigenspike.cli import main
from eigenspike.cli.models import ModelOptions


@pytest.mark.parametrize(
    "line",
    [
        "--powers 2 -1 --snr 4 --assumed-powers 1 1 1 --assumed-snr 2 --noise uniform",
        "--alpha 2,-1 --lambda-star 4 --beta 1,1,1 --lambda 2 --noise Uniform:0,1",
    ],
)
def test_json_holds_the_librarys_prediction_under_its_names(line, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["predict", *line.split(), "--json"])
    shown = json.loads(capsys.readouterr().out)
    p = es.predict(es.Model([2, -1], 4, laws.Uniform()), es.Model([1, 1, 1], 2))
    assert (shown["mse"], shown["price"], shown["baseline"]["mse"]) == (p.mse, p.price, p.baseline.mse)
    assert (shown["overlaps"], shown["overfitting_rank"]) == (p.overlaps.tolist(), p.overfitting_rank)


def test_the_table_shows_both_models_and_the_price(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["predict", "--snr", "4", "--beta", "1", "1"])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["mse", "0.6875", "0.4375"] in lines
    assert ["price", "0.25", "0"] in lines
    assert [line[:3] for line in lines[1:3]] == [["truth", "1", "4"], ["assumed", "1", "1"]]


def test_what_is_not_assumed_is_the_truth_as_far_as_the_method_allows(tmp_path):
    (tmp_path / "bulk.txt").write_text("-1\n0.5\n2\n")
    given = {"noise": f"empirical:{tmp_path / 'bulk.txt'}", "prior": "sparse:0.1", "snr": 3}
    truth = es.Model([1], 3, laws.Empirical([-1, 0.5, 2]), priors.Sparse(0.1))
    assert ModelOptions(**given, method="amp").models() == (truth, truth)
    assert ModelOptions(**given).models() == (truth, es.Model([1], 3))
    assert ModelOptions(start="0.3", iterations=5).options() == {"start": 0.3, "iterations": 5}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--snr -1", "not negative"),
        ("--noise quartic", "quartic:MU"),
        ("--noise empirical:missing.txt", "No such file"),
        ("--prior sparse", "sparse:DENSITY"),
        ("--powers one", "Give numbers"),
        ("--assumed-noise uniform", "Assume Semicircle"),
        ("--iterations 3", "no option"),
        ("--method amp --start warm", "a cosine"),
    ],
)
def test_bad_options_end_in_a_remedy(line, message, capsys):
    with pytest.raises(SystemExit, match="1"):
        main(["predict", *line.split()])
    assert message in capsys.readouterr().err

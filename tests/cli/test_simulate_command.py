import json

import pytest

import eigenspike as es
from eigenspike.cli import main


def run(capsys, line):
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    return stop.value.code, *capsys.readouterr()


def test_json_holds_the_librarys_simulation(capsys):
    code, out, _ = run(capsys, "simulate --snr 4 --noise uniform --method spectral --n 500 --trials 3 --seed 7 --json")
    expected = es.simulate(es.Model([1], 4, es.laws.Uniform()), method="spectral", n=500, trials=3, rng=7)
    result = json.loads(out)
    assert (code, result["mse"], result["mse_stderr"]) == (0, expected.mse, expected.mse_stderr)
    assert [row["mse"] for row in result["trials"]] == expected.trials["mse"].tolist()
    assert result["prediction"]["mse"] == expected.prediction.mse


def test_the_table_names_the_route_and_says_when_nothing_is_predicted(capsys):
    _, out, _ = run(
        capsys, "simulate --powers 2 1 --snr 4 --prior rademacher --method oamp --lambda 5 -n 200 --trials 2"
    )
    assert "lazy Haar" in out
    assert "overlap 2" in out
    assert "No theory" in out


def test_a_size_beyond_memory_is_an_error_without_a_traceback(capsys):
    code, out, err = run(capsys, "simulate --n 1000000000000")
    assert (code, out) == (1, "")
    assert "smaller n" in err

import json
import logging
from dataclasses import dataclass

import numpy as np

from eigenspike.cli.terminal import print_error, print_json, print_table, progress


@dataclass
class Result:
    values: np.ndarray
    count: np.int64


def test_json_is_strict_and_knows_numpy(capsys):
    print_json({"result": Result(np.array([[1.5, np.nan, -np.inf]]), np.int64(2)), "pair": ("a", np.True_)})
    assert json.loads(capsys.readouterr().out) == {
        "result": {"values": [[1.5, None, None]], "count": 2},
        "pair": ["a", True],
    }


def test_a_table_aligns_words_left_and_numbers_right(capsys):
    print_table([{"name": "a", "value": 1 / 3}, {"name": "[b]long", "value": 2}, {"name": "c"}])
    assert capsys.readouterr().out == "name      value\na        0.3333\n[b]long       2\nc\n"


def test_errors_and_progress_go_to_standard_error_without_control_characters(capsys):
    with progress():
        logging.getLogger("eigenspike").info("Reading %s", "\x1b[2J")
    logging.getLogger("eigenspike").info("Not shown")
    print_error(ValueError("bad \x07"))
    assert capsys.readouterr() == ("", "Reading \\x1b[2J\nError: bad \\x07\n")

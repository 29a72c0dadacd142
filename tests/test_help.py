"""`help()` on a public name is enough to use it: a description, real types, and an example that runs as it stands."""

import doctest
import inspect
from functools import cached_property
from typing import Any, get_overloads

import pytest
from matplotlib import pyplot

import eigenspike as es
from eigenspike.methods.results import Estimate, Prediction
from eigenspike.simulation import Simulation
from eigenspike.theory import Thresholds

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (es, es.laws, es.priors, es.adapters)
    for name in module.__all__
} | {result.__name__: result for result in (Estimate, Prediction, Simulation, Thresholds)}
each_public_name = pytest.mark.parametrize("public", PUBLIC.values(), ids=PUBLIC)


def members(public):
    """A class's own public methods and properties, by name, each with the function behind it."""
    found = {}
    for name in dir(public) if inspect.isclass(public) else ():
        member = inspect.getattr_static(public, name, None)
        function = member.fget if isinstance(member, property) else member
        function = member.func if isinstance(member, cached_property) else function
        if not name.startswith("_") and inspect.isfunction(function) and function.__module__.startswith("eigenspike"):
            found[name] = function
    return found


def description(public, name):
    """A member's docstring, or that of the one that it overrides."""
    own = (vars(base)[name].__doc__ for base in public.__mro__ if name in vars(base))
    return next(filter(None, own), "")


@each_public_name
def test_the_examples_run(public, tmp_path, monkeypatch):
    """Each starts from an empty namespace, and a method's continues from its class's."""
    monkeypatch.chdir(tmp_path)
    assert ">>>" in public.__doc__
    text = "\n\n".join(
        map(inspect.cleandoc, [public.__doc__, *(description(public, name) for name in members(public))])
    )
    example = doctest.DocTestParser().get_doctest(text, {"__name__": "example"}, public.__name__, None, None)
    failed = doctest.DocTestRunner(verbose=False).run(example).failed
    pyplot.close("all")
    assert not failed


@each_public_name
def test_every_member_is_described(public):
    assert [name for name in members(public) if not description(public, name)] == []


@pytest.mark.parametrize("result", [es.Fit, es.PCA])
def test_every_method_of_a_fit_has_an_example(result):
    methods = [name for name in members(result) if inspect.isfunction(getattr(result, name))]
    assert [name for name in methods if ">>>" not in description(result, name)] == []


@each_public_name
def test_no_signature_says_any(public):
    """Only `**options` may, and the body behind a function's overloads."""
    functions = [getattr(public, "__init__", None) if inspect.isclass(public) else public, *members(public).values()]
    vague = [
        (function.__qualname__, name)
        for function in filter(inspect.isfunction, functions)
        for name, annotation in function.__annotations__.items()
        if annotation is Any and name != "options" and not get_overloads(function)
    ]
    assert vague == []

"""The names that the manual documents."""

import inspect
import subprocess
import sys

import pytest

import emberwatch

FUNCTIONS = [name for name in emberwatch.__all__ if name.islower()]


def test_a_subpackage_does_not_hide_the_function_of_its_name():
    code = """
import emberwatch.scan.job, emberwatch.watch.job, emberwatch.evaluate.job
from emberwatch import evaluate, scan, watch
assert all(map(callable, (scan, watch, evaluate, emberwatch.scan, emberwatch.watch)))
assert emberwatch.data.fuse and emberwatch.sample.draw_samples
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_exported_function_documents_each_argument_and_gives_an_example(name):
    function = getattr(emberwatch, name)
    words = function.__doc__.replace(",", " ").replace(":", " ").split()
    assert {*inspect.signature(function).parameters, "Args", "Example"} <= set(words)

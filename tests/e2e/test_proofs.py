"""The Spin model holds, and both it and the simulator notice each safety rule that is taken out."""

import re
import shutil

import pytest

from harness import ROOT, run
from harness.mutants import MUTANTS

MODEL = ROOT / "tests/sim/model/elections.pml"


def check_model(directory, *macros):
    shutil.copy(MODEL, directory)
    run("spin", *(f"-D{macro}" for macro in macros), "-a", MODEL.name, cwd=directory)
    # A broken model fails early, so only the whole search repays the optimiser.
    flags = ("-O0" if macros else "-O1", "-w", "-DSAFETY", "-DNOREDUCE")
    run("cc", *flags, "-o", "pan", "pan.c", cwd=directory, timeout=220)
    return run(directory / "pan", "-w24", cwd=directory, timeout=220).stdout


def test_the_model_holds_in_every_state(tmp_path):
    output = check_model(tmp_path)
    assert "errors: 0" in output
    assert "Search not completed" not in output
    assert "too small" not in output


@pytest.mark.parametrize("rule", re.findall(r"#ifn?def (BREAK_\w+)", MODEL.read_text()))
def test_the_model_fails_without_each_rule(tmp_path, rule):
    assert "assertion violated" in check_model(tmp_path, rule)


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_the_simulator_catches_each_broken_rule(tmp_path, mutant):
    assert mutant.catch(tmp_path)

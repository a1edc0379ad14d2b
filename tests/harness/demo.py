"""Running `hearsay demo`, and checking that it leaves nothing behind."""

import contextlib
import re
from pathlib import Path

import psutil

from .programs import run


def directory_of(output):
    return Path(re.search(r"with a sidecar, in (\S+)", output)[1])


def assert_cleaned_up(output):
    directory = directory_of(output)
    assert not directory.exists()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            assert not process.cwd().startswith(str(directory)), process


def run_demo(command, *arguments):
    done = run(command, "demo", *arguments, cwd="/", timeout=200)
    assert_cleaned_up(done.stdout + done.stderr)
    assert re.search(r"All three servers hold all \d{3,} confirmed writes", done.stdout + done.stderr)
    return done.stdout

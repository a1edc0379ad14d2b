"""Finding programs, and running those that end by themselves."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HEARSAY_BUILD", ROOT / "build")).resolve()
BIN = BUILD / "bin"
CACHE = Path.home() / ".cache/hearsay"
SEARCH_PATH = [BIN, CACHE / "bin", *os.get_exec_path(), "/usr/sbin", "/sbin"]


class Unavailable(unittest.SkipTest):
    """This machine lacks something. A test or a comparison that meets this is reported as skipped."""


def program(name):
    found = shutil.which(name, path=os.pathsep.join(map(str, SEARCH_PATH)))
    if not found:
        raise Unavailable(f"{name} is not installed")
    return found


def run(*argv, status=0, timeout=60, env=None, **options):
    """Returns the CompletedProcess, with its output as text. Any exit status but `status` fails, unless that is None."""
    argv = [str(word) for word in argv]
    if os.sep not in argv[0]:
        argv[0] = program(argv[0])
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        argv, capture_output=True, text=True, timeout=timeout, env=os.environ | (env or {}), **options
    )
    assert status in (None, done.returncode), (
        f"{argv} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    )
    return done


def hearsay(*arguments, **options):
    return run(BIN / "hearsay", *arguments, **options)


def command_names():
    listing = hearsay("help").stdout.partition("Commands\n")[2].partition("\n\n")[0]
    return re.findall(r"^  ([a-z-]+(?: [a-z]+(?= ))?)", listing, re.M)

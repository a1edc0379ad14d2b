"""The sizing command, as a function."""

import json

from harness.programs import hearsay


def simulate(**options):
    words = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", str(value))]
    return json.loads(hearsay("simulate", "--json", *words, timeout=900).stdout)

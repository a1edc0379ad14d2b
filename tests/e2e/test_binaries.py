"""What the linker made: properties of the libraries and programs that no compiler warning covers."""

import re
from collections import defaultdict

import pytest

from harness import run
from harness.programs import BUILD

# All that the core may take from outside: memory, text and arithmetic, and protobuf-c.
PURE = re.compile(
    r"""(__)?(mem|str(?!ftime|error|tok$)|stp)\w+ | (__)?v?snprintf(_chk)? | __ctype_\w+ | qsort(_r)? | bsearch
    | malloc | calloc | realloc(array)? | free | abort
    | ceil | floor | l?l?round | erfc | exp | fmax | fmin | log | log2 | log10 | pow | sqrt
    | protobuf_c_\w+ | hearsay__\w+
    | __assert_fail | __stack_chk_fail | __(a|ub)san_\w+ | _GLOBAL_OFFSET_TABLE_""",
    re.VERBOSE,
)


def library(name):
    return BUILD / f"server/{name}/libhearsay_{name}.a"


def symbols(path, *options):
    """Each as (name, section)."""
    rows = [line.split("|") for line in run("nm", "--format=sysv", *options, path).stdout.splitlines()]
    return {(row[0].strip(), row[-1].strip()) for row in rows if len(row) > 1}


def names(path, *options):
    return {name for name, _ in symbols(path, *options)}


def impure_imports(path):
    imports = names(path, "--undefined-only") - names(path, "--defined-only", "--extern-only")
    return {name for name in imports if not PURE.fullmatch(name)}


def variables(path):
    writable = re.compile(r"\.t?bss|\.t?data(?!\.rel\.ro)|\*COM\*")
    return {name for name, section in symbols(path) if writable.match(section) and not name.startswith("__")}


def dynamic_entries(program, kind):
    return re.findall(rf"\((?:{kind})\).*\[(.*)\]", run("readelf", "--dynamic", BUILD / program).stdout)


def test_the_core_touches_no_socket_clock_file_or_thread():
    assert not impure_imports(library("core"))
    assert {"bind", "clock_gettime", "pthread_create"} <= impure_imports(library("hub"))


def test_the_core_has_no_global_variable():
    assert not variables(library("core"))
    assert variables(library("hub"))


def test_no_two_libraries_define_one_name():
    """The linker would take the first and say nothing."""
    homes = defaultdict(list)
    for part in ("client", "config", "proto", "server"):
        for path in (BUILD / part).rglob("libhearsay_*.a"):
            for name in names(path, "--defined-only", "--extern-only"):
                homes[name].append(path.name)
    assert homes["text_copy"] == ["libhearsay_core.a"]
    assert not {name: paths for name, paths in homes.items() if len(paths) > 1}


@pytest.mark.parametrize("program", ["bin/hearsay", "bin/hearsayd", "libexec/hearsay/demo"])
def test_no_program_loads_libraries_from_the_current_directory(program):
    for search_path in dynamic_entries(program, "RPATH|RUNPATH"):
        assert all(entry.startswith(("/", "$ORIGIN")) for entry in search_path.split(":"))

# Shortcuts. CMake does the building, and .ci/setup installs what each target needs.
PYTHON ?= /usr/bin/python3
PREFIX ?= /usr/local

.PHONY: all demo test bench fuzz lint format install package clean

all:
	@.ci/setup build
	@test -f build/build.ninja -a -z "$(CMAKE_FLAGS)" || cmake --preset release $(CMAKE_FLAGS)
	@cmake --build --preset release

demo: all
	@.ci/setup demo $(findstring postgres,$(ARGS))
	build/bin/hearsay demo $(ARGS)

test: all
	@.ci/setup test
	ctest --test-dir build --parallel 2 --output-on-failure
	$(PYTHON) -m pytest -c tests/pytest.ini --numprocesses 3 $(or $(ARGS),tests/e2e)

# make bench ARGS="--help" lists the forms and modules.
bench: all
	@.ci/setup test bench
	PYTHONPATH=tests $(PYTHON) -m bench $(ARGS)

# make fuzz FUZZ_SECONDS=600 ARGS="bus grpc": that long for each of those targets, or of all.
fuzz:
	@.ci/setup build fuzz
	@test -f build/fuzz/build.ninja || cmake --preset fuzz
	@cmake --build --preset fuzz
	tests/fuzz/run $(or $(FUZZ_SECONDS),30) $(ARGS)

lint: all
	@.ci/setup lint
	.ci/lint

format:
	@.ci/setup lint
	.ci/lint --fix

install: all
	cmake --install build --prefix $(PREFIX)

package: all
	cmake --build build --target package

clean:
	rm -rf build

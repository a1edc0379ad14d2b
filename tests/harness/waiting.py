import time
from concurrent.futures import ThreadPoolExecutor


def describe(condition):
    code = getattr(condition, "__code__", None)
    return f"the condition at {code.co_filename}:{code.co_firstlineno}" if code else repr(condition)


def wait_until(condition, what=None, timeout=30, interval=0.02, ignore=()):
    """Returns the first true result of `condition`. A failed assertion, or an exception in `ignore`, means not yet."""
    deadline = time.monotonic() + timeout
    not_yet = (AssertionError, *(ignore if isinstance(ignore, tuple) else [ignore]))
    while True:
        try:
            last = condition()
            if last:
                return last
        except not_yet as error:
            last = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what or describe(condition)}; last saw {last!r}")
        time.sleep(interval)


def holds_for(seconds, condition, what=None, interval=0.05):
    """Shows that something does not happen."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition(), f"no longer true: {what or describe(condition)}"
        time.sleep(interval)


def in_parallel(function, items, limit=32):
    """The results of `function` on each item, in order. The threads start in the caller's network."""
    with ThreadPoolExecutor(limit) as pool:
        return list(pool.map(function, items))

"""Timing failovers, in the same way for every System."""

import contextlib
import random
import threading
import time

from harness import Sandbox, in_parallel


def on_fresh_systems(make, trial, count, *, alone, batch=10, delay_ms=0):
    """The results of trial(make(sandbox).start()), each in a network of its own.

    No system is used twice, since some peers hold a second failover back. A batch is set up before any trial
    starts and taken down after all have ended. Trials of a few milliseconds need to run `alone`."""
    turn = threading.Lock() if alone else contextlib.nullcontext()

    def one(together):
        with Sandbox() as sandbox:
            try:
                sandbox.enter_network(delay_ms)
                system = make(sandbox).start()
                together.wait()
                # A new Redis replica can take a second to start streaming. The rest spreads the faults out.
                time.sleep(1 + random.random())
                with turn:
                    result = trial(system)
                together.wait()
                return result
            except threading.BrokenBarrierError:
                return None  # another thread raises the cause
            except Exception:
                together.abort()
                raise

    sizes = [min(batch, count - done) for done in range(0, count, batch)]
    return [result for size in sizes for result in in_parallel(one, [threading.Barrier(size)] * size)]


def on_each(systems, trial, count, *, alone=(), **options):
    """The results by title, for each constructor in `systems`. `count` is a number, or one for each title.

    Each system named in `alone` has the machine to itself. The rest run all at once, since they mostly wait."""

    def results(title):
        samples = count[title] if isinstance(count, dict) else count
        return on_fresh_systems(systems[title], trial, samples, alone=title in alone, **options)

    together = [title for title in systems if title not in alone]
    found = dict(zip(together, in_parallel(results, together)))
    return {title: found.get(title) or results(title) for title in systems}


@contextlib.contextmanager
def failed_over(system, fault, **writer_options):
    """Yields the write outage in ms, with the fault still in force.

    A client writes every 5 ms with a 100 ms timeout, and looks the primary up again after any error. The outage
    is the gap between the old primary's last acknowledgement and the new one's first."""
    old, writer = system.primary(), system.writer(**writer_options)
    writer.wait_for_write(on=old.service)
    time.sleep(random.uniform(0.1, 0.3))
    started = time.monotonic()
    with fault(system, old):
        # Reading the writer's notes rarely keeps this thread out of its way.
        time.sleep(0.1)
        first = writer.wait_for_write(not_on=old.service, after=started, timeout=120)
        yield writer.stop().outage(first) * 1000


def outage_ms(system, fault, **writer_options):
    with failed_over(system, fault, **writer_options) as outage:
        return outage

"""A worker of which only one copy works at a time. Run one beside each member of a shard with `driver: app`.

protoc -I proto --python_out=. proto/hearsay/v1/*.proto
PYTHONPATH=. python3 client/examples/worker/worker.py 127.0.0.1:7410
"""

import contextlib
import signal
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

import grpc
from hearsay.v1 import shard_pb2, workload_pb2

RETRY_S = 0.05


def clock_ms() -> int:
    """Unlike time.monotonic(), it keeps counting while the machine is suspended."""
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000


@dataclass(frozen=True)
class Turn:
    epoch: int
    checked_ms: int
    lease_end_ms: int


class Leadership:
    """Stays attached to the sidecar at `address`, on a thread of its own."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._run_id = uuid.uuid4().hex
        # Held during a turn, so that the sidecar hears "I have stopped" only once that is true.
        self._changed = threading.Condition()
        self._epoch = self._lease_end_ms = self._obeyed = 0
        self._interval_s = RETRY_S
        self._stopped = False
        self._thread = threading.Thread(target=self._stay_attached, daemon=True)
        self._thread.start()

    @contextlib.contextmanager
    def turn(self) -> Iterator[Turn | None]:
        """A Turn while this copy leads. Keep it short: the lease is not renewed meanwhile."""
        with self._changed:
            now_ms = clock_ms()
            yield Turn(self._epoch, now_ms, self._lease_end_ms) if now_ms < self._lease_end_ms else None

    def stop(self) -> None:
        """Lets another copy take over at once."""
        with self._changed:
            self._stopped = True
            self._step_down()
            self._changed.notify_all()
        self._thread.join(timeout=1)

    def _step_down(self) -> None:
        if self._lease_end_ms:
            print(f"{clock_ms()} stepped down", flush=True)
        self._lease_end_ms = 0

    def _stay_attached(self) -> None:
        while not self._stopped:
            # A new channel each time, since an old one would back off for seconds.
            with grpc.insecure_channel(self._address) as channel:
                attach = channel.stream_stream(
                    "/hearsay.v1.WorkloadService/Attach",
                    workload_pb2.AttachRequest.SerializeToString,
                    workload_pb2.AttachResponse.FromString,
                )
                try:
                    for assignment in attach(self._reports()):
                        self._obey(assignment)
                except grpc.RpcError as error:
                    print(f"not attached: {error.details()}", file=sys.stderr)
            time.sleep(RETRY_S)

    def _reports(self) -> Iterator[workload_pb2.AttachRequest]:
        while True:
            with self._changed:
                last = self._stopped
                report = workload_pb2.AttachRequest(
                    run_id=self._run_id,
                    clock_ms=clock_ms(),
                    lease_end_ms=self._lease_end_ms,
                    obeyed=self._obeyed,
                    state=workload_pb2.WORKLOAD_STATE_STOPPED if last else workload_pb2.WORKLOAD_STATE_READY,
                )
            yield report
            if last:
                return
            with self._changed:
                if self._obeyed == report.obeyed and not self._stopped:
                    self._changed.wait(self._interval_s)

    def _obey(self, assignment: workload_pb2.AttachResponse) -> None:
        with self._changed:
            if assignment.role == shard_pb2.SERVICE_ROLE_PRIMARY and not self._stopped:
                self._epoch, self._lease_end_ms = assignment.epoch, assignment.lease_end_ms
            elif assignment.role != shard_pb2.SERVICE_ROLE_UNSPECIFIED:
                self._step_down()
            self._interval_s = assignment.report_interval_ms / 1000
            if assignment.serial != self._obeyed:
                self._obeyed = assignment.serial
                self._changed.notify_all()


def work(turn: Turn) -> None:
    """Your job goes here. A process can stall after any check, so send `turn.epoch` along with each write, and
    have the other side refuse an epoch lower than one it has seen."""
    print(
        f"{turn.checked_ms} working in epoch {turn.epoch} with a lease until {turn.lease_end_ms}", flush=True
    )


def main() -> None:
    leadership = Leadership(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:7410")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            with leadership.turn() as turn:
                if turn:
                    work(turn)
            time.sleep(0.05)
    leadership.stop()


if __name__ == "__main__":
    main()

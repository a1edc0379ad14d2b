"""Just enough HTTP/2 to make gRPC calls by hand: for clients that misbehave, and for timing with little overhead.

It decodes no header, so it tells a reply from a failure only by whether a message came."""

import resource
import socket
import struct

from .api import api

DATA, HEADERS, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 4, 6, 7, 8
END_STREAM = ACK = 1
END_HEADERS = 4
INITIAL_WINDOW_SIZE = 4
WINDOW_DEFAULT, WINDOW_MAX = 65535, 2**31 - 1
FRAME_MAX = 16384


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">IBI", len(payload) << 8 | kind, flags, stream) + payload


def window_setting(size):
    return frame(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, size))


def literal(name, value):
    """An HPACK header that is not indexed, with a name and a value under 127 bytes."""
    return bytes([0, len(name)]) + name.encode() + bytes([len(value)]) + value.encode()


def framed(message):
    body = message.SerializeToString()
    return struct.pack(">BI", 0, len(body)) + body


def allow_many_connections():
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


class Call:
    """By its name in hearsay.v1, or by its path."""

    def __init__(self, name, /, **fields):
        self.path, method = api[name if name.startswith("/") else f"hearsay.v1.{name}"]
        self.request = framed(api[method.input_type](**fields))
        self.reply_type = api[method.output_type]
        headers = {":method": "POST", ":scheme": "http", ":authority": "test", ":path": self.path}
        self.headers = b"".join(
            map(literal, [*headers, "content-type"], [*headers.values(), "application/grpc"])
        )


class RawClient:
    """`window` is how much of each reply the server may send."""

    def __init__(self, address, window=WINDOW_MAX):
        host, _, port = address.rpartition(":")
        self.socket = socket.create_connection((host, int(port)), timeout=30)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._buffer = bytearray()
        self._next_stream = 1
        self.socket.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + window_setting(window)
            + frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", WINDOW_MAX - WINDOW_DEFAULT))
        )

    def close(self):
        self.socket.close()

    def widen(self):
        self.socket.sendall(window_setting(WINDOW_MAX))

    def encode(self, call):
        """The bytes that begin a call on a new stream."""
        stream, self._next_stream = self._next_stream, self._next_stream + 2
        pieces = [call.request[at : at + FRAME_MAX] for at in range(0, len(call.request), FRAME_MAX)]
        data = [frame(DATA, 0, stream, piece) for piece in pieces[:-1]]
        return b"".join(
            [
                frame(HEADERS, END_HEADERS, stream, call.headers),
                *data,
                frame(DATA, END_STREAM, stream, pieces[-1]),
            ]
        )

    def begin(self, call):
        self.socket.sendall(self.encode(call))

    def take(self, received):
        """The (kind, flags, payload) of each frame that those bytes complete."""
        self._buffer += received
        frames = []
        while len(self._buffer) >= 9 and len(self._buffer) >= (
            end := 9 + int.from_bytes(self._buffer[:3], "big")
        ):
            kind, flags, payload = self._buffer[3], self._buffer[4], bytes(self._buffer[9:end])
            del self._buffer[:end]
            if kind == PING and not flags & ACK:
                self.socket.sendall(frame(PING, ACK, 0, payload))
            frames.append((kind, flags, payload))
        return frames

    def read_until(self, wanted):
        """Every frame read, once one of them satisfies wanted(kind, flags)."""
        frames = []
        while not any(wanted(kind, flags) for kind, flags, _ in frames):
            if not (received := self.socket.recv(1 << 18)):
                raise ConnectionError("the server hung up")
            frames += self.take(received)
        return frames

    def call(self, call):
        """The bytes of a unary call's reply, with their prefix."""
        self.begin(call)
        frames = self.read_until(lambda kind, flags: kind == HEADERS and flags & END_STREAM)
        reply = b"".join(payload for kind, _, payload in frames if kind == DATA)
        assert reply, f"{call.path} failed"
        return reply

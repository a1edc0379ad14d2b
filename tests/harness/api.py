"""A grpcio client for every service under proto/, compiled when first used.

api.HEALTH_FAIL, api.ListShardsRequest, api["grpc.health.v1.HealthCheckRequest"]
Client(address).ListShards(timeout=1)
"""

import functools
import os
import tempfile

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from .programs import ROOT, run

os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
import grpc  # noqa: E402

CHANNEL_OPTIONS = [
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 100),
]

# A channel that is never used keeps gRPC's threads alive, which start here and so outside any test network.
ANCHOR = grpc.insecure_channel("unix:/dev/null", CHANNEL_OPTIONS)


def compile_protos():
    with tempfile.NamedTemporaryFile() as output:
        protos = [path.relative_to(ROOT / "proto") for path in (ROOT / "proto").rglob("*.proto")]
        run("protoc", "--include_imports", f"--descriptor_set_out={output.name}", *protos, cwd=ROOT / "proto")
        return descriptor_pb2.FileDescriptorSet.FromString(output.read()).file


class Api:
    """Messages, enums, their values and methods: by full name, or by short name in hearsay.v1."""

    @functools.cached_property
    def _names(self):
        pool = descriptor_pool.DescriptorPool()
        factory = message_factory.MessageFactory(pool)
        names = {}
        for proto in compile_protos():
            pool.Add(proto)
            file = pool.FindFileByName(proto.name)
            for message in file.message_types_by_name.values():
                names[message.full_name] = factory.GetPrototype(message)
            for enum in file.enum_types_by_name.values():
                names[enum.full_name] = enum
                names |= {f"{file.package}.{value.name}": value.number for value in enum.values}
            for service in proto.service:
                for method in service.method:
                    path = f"/{file.package}.{service.name}/{method.name}"
                    names[path] = names[f"{file.package}.{method.name}"] = (path, method)
        return names

    def __getitem__(self, name):
        return self._names[name.lstrip(".")]

    def __getattr__(self, name):
        if name.startswith("_") or f"hearsay.v1.{name}" not in self._names:
            raise AttributeError(f"hearsay.v1 has no {name}")
        return self[f"hearsay.v1.{name}"]


api = Api()


class Client:
    """client.Switchover(shard="cache") or client["/grpc.health.v1.Health/Check"](service="cache").

    A call takes its request's fields, or else a whole request (an iterator of them, for a client stream)."""

    def __init__(self, address, credentials=None, metadata=()):
        self.metadata = metadata
        if credentials:
            self.channel = grpc.secure_channel(address, credentials, CHANNEL_OPTIONS)
        else:
            self.channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)

    def __getitem__(self, name):
        path, method = api[name]
        request_type, reply_type = api[method.input_type], api[method.output_type]
        kinds = ["stream" if each else "unary" for each in (method.client_streaming, method.server_streaming)]
        stub = getattr(self.channel, "_".join(kinds))(
            path, request_type.SerializeToString, reply_type.FromString
        )

        def call(request=None, /, timeout=30, **fields):
            request = request_type(**fields) if request is None else request
            return stub(request, timeout=timeout, metadata=self.metadata)

        call.stub = stub
        return call

    def __getattr__(self, name):
        return self[f"hearsay.v1.{name}"]

    def close(self):
        self.channel.close()

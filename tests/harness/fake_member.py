"""A grpcio server in the place of a member, for answers that a real one gives only by ill luck."""

from concurrent.futures import ThreadPoolExecutor

import grpc

from .api import api


class FakeMember(grpc.GenericRpcHandler):
    """FakeMember(sandbox, ListShards=lambda request, context: api.ListShardsResponse(...))

    `requests` holds all that it has been sent."""

    def __init__(self, sandbox, address=None, credentials=None, **handlers):
        self.address = address or f"127.0.0.1:{sandbox.port()}"
        self.requests = []
        self._handlers = handlers
        self._server = grpc.server(ThreadPoolExecutor(4), [self])
        if credentials:
            self._server.add_secure_port(self.address, credentials)
        else:
            self._server.add_insecure_port(self.address)
        self._server.start()
        sandbox.defer(self.stop)

    def stop(self):
        self._server.stop(None).wait()

    def service(self, details):
        name = details.method.rpartition("/")[2]
        if name not in self._handlers:
            return None
        _, method = api[details.method]

        def handle(request, context):
            self.requests.append(request)
            return self._handlers[name](request, context)

        kinds = ["stream" if each else "unary" for each in (method.client_streaming, method.server_streaming)]
        return getattr(grpc, f"{'_'.join(kinds)}_rpc_method_handler")(
            handle, api[method.input_type].FromString, api[method.output_type].SerializeToString
        )

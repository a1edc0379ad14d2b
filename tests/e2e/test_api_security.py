"""TLS, credentials and rights, and their reload."""

import signal

import grpc
import pytest

from harness import Authority, Client, Cluster, api, run, wait_until
from harness.calls import fails, read_until

ADMIN, READER, FRESH = "admin-" + "a" * 26, "reader-" + "r" * 25, "fresh-" + "f" * 26


class Guarded:
    """One member that needs TLS, and takes tokens and certificates."""

    def __init__(self, sandbox, **entry):
        self.path = sandbox.path
        self.authority = Authority(self.path)
        server = self.authority.issue("server", hosts=["127.0.0.1", sandbox.host("a").ip])
        self.write_tokens(admin=ADMIN, reader=READER)
        self.cluster = Cluster(
            sandbox,
            "a",
            shard=None,
            tls={
                "cert_file": server.cert.name,
                "key_file": server.key.name,
                "ca_file": self.authority.cert.name,
            },
            api={
                "admin": {"token_file": "admin", "certificates": ["operator", "ops.example"]},
                "read_only": {"token_file": "reader", "certificates": ["viewer"]},
            },
        )
        self.member = self.cluster["a"]
        self.member.entry |= entry

    def start(self):
        self.cluster.start(wait=False)
        return self

    def write_tokens(self, **tokens):
        for name, token in tokens.items():
            (self.path / name).touch(0o600)
            (self.path / name).write_text(f"{token}\r\n")

    def client(self, token=None, identity=None, trusting=None):
        files = [(trusting or self.authority).cert, *([identity.key, identity.cert] if identity else [])]
        credentials = grpc.ssl_channel_credentials(*(file.read_bytes() for file in files))
        return Client(
            self.member.address, credentials, [("authorization", f"Bearer {token}")] if token else []
        )

    def reload(self):
        self.member.process.send_signal(signal.SIGHUP)


@pytest.fixture(scope="module")
def guarded(module_sandbox):
    return Guarded(module_sandbox).start()


ADMIN_CALLS = [
    "Join",
    "Leave",
    "Forget",
    "SetTags",
    "Switchover",
    "ForceFailover",
    "Pause",
    "Resume",
    "Recover",
    "ApplyConfig",
]


def test_tokens_give_their_rights(guarded):
    assert guarded.client(ADMIN).SetTags(tags={"k": "v"}).member.tags["k"] == "v"
    reader = guarded.client(READER)
    assert reader.GetMember().member.name == "a"
    for call in ADMIN_CALLS:
        with fails("PERMISSION_DENIED", call):
            getattr(reader, call)()
    for token in (None, FRESH):
        with fails("UNAUTHENTICATED", "token"):
            guarded.client(token).ListMembers()


def test_certificates_give_their_rights(guarded):
    issue = guarded.authority.issue
    for identity in (issue("operator"), issue("someone", hosts=["ops.example"])):
        assert guarded.client(identity=identity).SetTags(tags={"k": "w"}).member.tags["k"] == "w"
    viewer = issue("viewer")
    assert guarded.client(identity=viewer).ListMembers().members
    with fails("PERMISSION_DENIED"):
        guarded.client(identity=viewer).SetTags()
    assert guarded.client(ADMIN, viewer).SetTags(tags={"k": "x"}).message
    with fails("UNAUTHENTICATED"):
        guarded.client(identity=issue("stranger", hosts=["*.example"])).ListMembers()


def test_plain_text_and_untrusted_certificates_get_no_answer(guarded):
    foreign = Authority(guarded.cluster.sandbox.directory("foreign")).issue("operator")
    expired = guarded.authority.issue("operator", days=-1)
    plain = Client(guarded.member.address, metadata=[("authorization", f"Bearer {ADMIN}")])
    for client in (plain, guarded.client(identity=foreign), guarded.client(identity=expired)):
        with fails("UNAVAILABLE"):
            client.ListMembers()


def test_grpcurl_reflects_with_a_token_only(guarded):
    command = ["grpcurl", "-cacert", guarded.authority.cert]
    assert "Unauthenticated" in run(*command, guarded.member.address, "list", status=1).stderr
    listed = run(*command, "-H", f"authorization: Bearer {READER}", guarded.member.address, "list")
    assert "hearsay.v1.ConfigService" in listed.stdout


def test_a_large_reply_and_request_cross_tls(guarded):
    client = guarded.client(READER)
    assert client.ValidateConfig(yaml="voters: [a]\n" + "# padding\n" * 90000).valid
    ask = api["grpc.reflection.v1.ServerReflectionRequest"](
        file_containing_symbol="hearsay.v1.ElectionService"
    )
    replies = client["/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"](iter([ask] * 50))
    assert sum(reply.ByteSize() for reply in replies) > 2**20


def test_no_secret_is_told_or_logged(guarded):
    client = guarded.client(ADMIN)
    with fails("UNAUTHENTICATED"):
        guarded.client(FRESH).GetStatus()
    said = [client.GetConfig(), client.GetStatus(), client.ListEvents(), guarded.member.process.log]
    for secret in (ADMIN, READER, FRESH, guarded.cluster.key_path.read_text().strip()):
        assert secret not in str(said)


def test_sighup_replaces_tokens_and_certificates(sandbox):
    guarded = Guarded(sandbox).start()
    kept, revoked = guarded.client(READER).WatchMembers(), guarded.client(ADMIN).WatchMembers()
    by_certificate = guarded.client(identity=guarded.authority.issue("viewer")).WatchMembers()
    assert all(next(watch).snapshot for watch in (kept, revoked, by_certificate))

    guarded.write_tokens(admin=FRESH)
    guarded.authority = Authority(sandbox.path)
    guarded.authority.issue("server")
    guarded.reload()
    for watch in (revoked, by_certificate):
        with fails("UNAUTHENTICATED"):
            list(watch)
    guarded.client(FRESH).SetTags(tags={"after": "reload"})
    read_until(kept, lambda message: "after" in message.members[0].tags)


def test_a_failed_reload_changes_nothing(sandbox):
    guarded = Guarded(sandbox).start()
    client = guarded.client(ADMIN)
    client.GetStatus()
    guarded.write_tokens(admin=FRESH)
    (sandbox.path / "server.key").write_bytes(guarded.authority.issue("other").key.read_bytes())
    guarded.reload()
    wait_until(lambda: any("key_file" in problem for problem in client.GetStatus().problems))
    assert guarded.client(ADMIN).GetStatus().cluster == "test"


def test_the_api_moves_on_sighup_and_a_unix_socket_needs_no_credential(sandbox):
    guarded = Guarded(sandbox).start()
    watch = guarded.client(READER).WatchMembers()
    next(watch)
    socket = sandbox.path / "api.sock"
    guarded.member.entry["grpc"] = f"unix:{socket}"
    guarded.cluster.write_config()
    guarded.reload()
    with fails("UNAVAILABLE", "moved"):
        list(watch)
    assert guarded.member.rpc.SetTags(tags={"k": "v"}).message
    assert socket.stat().st_mode & 0o777 == 0o600
    guarded.member.stop()
    assert not socket.exists()


def test_beyond_loopback_the_api_is_guarded_or_does_not_start(sandbox):
    sandbox.enter_network()
    guarded = Guarded(sandbox, grpc=f"{sandbox.host('a').ip}:7410")
    config = guarded.cluster.config
    for missing in ("tls", "api"):
        held = config.pop(missing)
        guarded.cluster.write_config()
        process = guarded.member.start(wait=False).process
        assert process.wait() == 1 and "TLS" in process.log
        config[missing] = held

    guarded.start()
    command = ["grpcurl", "-cacert", guarded.authority.cert, "-H", f"authorization: Bearer {READER}"]
    command += [guarded.member.address, "hearsay.v1.StatusService/GetStatus"]
    assert '"cluster": "test"' in run(*command).stdout
    guarded.cluster.write_config(tls=None, api=None)
    guarded.reload()
    wait_until(lambda: "TLS" in run(*command).stdout, "the refused reload in the status")

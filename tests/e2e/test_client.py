"""libhearsay against grpcio's server: mostly through the command, and through ctypes for the rest."""

import ctypes
import http.server
import json
import socket
import threading

import grpc
import pytest
from google.protobuf import json_format

from harness import Authority, api, hearsay, holds_for, wait_until
from harness.fake_member import FakeMember
from harness.programs import BIN, BUILD


def answers(name):
    return lambda request, context: api.ListShardsResponse(answered_by=name)


def fails(code, text="not now"):
    return lambda request, context: context.abort(code, text)


def hang(request, context):
    ended = threading.Event()
    if context.add_callback(ended.set):
        ended.wait()
    context.abort(grpc.StatusCode.CANCELLED, "")


def switched(request, context):
    return api.SwitchoverResponse(message="switched")


def addresses(*members):
    return "--addr=" + ",".join(getattr(member, "address", member) for member in members)


def who_answers(*arguments, **options):
    return json.loads(hearsay("shards", "--json", *arguments, **options).stdout)["answeredBy"]


@pytest.fixture
def closed(sandbox):
    return f"127.0.0.1:{sandbox.port()}"


@pytest.fixture
def frozen(sandbox):
    """The kernel accepts the connection, and nothing ever answers."""
    port = sandbox.port()
    with socket.create_server(("127.0.0.1", port)):
        yield f"127.0.0.1:{port}"


def test_a_read_moves_on_until_a_member_answers(sandbox, closed):
    busy = FakeMember(sandbox, ListShards=fails(grpc.StatusCode.UNAVAILABLE))
    good = FakeMember(sandbox, f"unix:{sandbox.path}/api", ListShards=answers("good"))
    assert who_answers(addresses(closed, busy, good)) == "good"
    assert len(busy.requests) == 1

    said = hearsay("shards", addresses(closed, busy), status=1).stderr
    assert f"cannot reach {closed}: Connection refused; not now" in said


def test_a_refusal_is_final(sandbox):
    first = FakeMember(sandbox, ListShards=fails(grpc.StatusCode.NOT_FOUND, "no café \x1b[2J 100%"))
    second = FakeMember(sandbox, ListShards=answers("second"))
    done = hearsay("shards", addresses(first, second), status=1)
    assert (done.stdout, done.stderr) == ("", "hearsay: no café \\x1b[2J 100%\n")
    assert not second.requests


def test_a_switchover_passes_over_members_that_cannot_have_seen_it(sandbox, closed, frozen):
    good = FakeMember(sandbox, Switchover=switched)
    done = hearsay("switchover", "cache", "--catch-up=2s", addresses(closed, frozen, good))
    assert done.stdout == "switched\n"
    assert good.requests == [api.SwitchoverRequest(shard="cache", timeout_ms=2000)]


def test_a_switchover_is_never_sent_twice(sandbox):
    first = FakeMember(sandbox, Switchover=hang)
    second = FakeMember(sandbox, Switchover=switched)
    command = sandbox.spawn("command", BIN / "hearsay", "switchover", "cache", addresses(first, second))
    wait_until(lambda: first.requests)
    first.stop()
    assert command.wait() == 1
    assert not second.requests


def test_the_deadline_is_sent_and_kept(sandbox, frozen):
    def tell_time_left(request, context):
        return api.ListShardsResponse(answered_by=str(context.time_remaining()))

    assert (
        100
        < float(who_answers("--timeout=200s", addresses(FakeMember(sandbox, ListShards=tell_time_left))))
        < 203
    )
    hearsay("shards", "--timeout=200ms", addresses(FakeMember(sandbox, ListShards=hang)), status=1)
    assert "does not answer" in hearsay("shards", "--timeout=100ms", addresses(frozen), status=1).stderr


def test_wait_outlasts_members_that_are_not_ready(sandbox, closed):
    def third_time(request, context):
        return (answers("late") if len(late.requests) == 3 else fails(grpc.StatusCode.UNAVAILABLE))(
            request, context
        )

    late = FakeMember(sandbox, ListShards=third_time)
    assert who_answers("--wait", addresses(closed, late)) == "late"
    assert "refused" in hearsay("shards", "--wait", "--timeout=300ms", addresses(closed), status=1).stderr


def test_an_http_port_is_not_mistaken_for_the_api(sandbox):
    with http.server.HTTPServer(("127.0.0.1", sandbox.port()), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        said = hearsay("shards", addresses(f"127.0.0.1:{server.server_port}"), status=1).stderr
    assert "another kind of port" in said


def test_large_pages_join_into_one_reply_in_the_json_mapping(sandbox):
    members = [
        api.Member(
            name=f"m{n}", health=n % 4, tags={"k": "é" * 500}, generation=2**63 + n, phi=n / 7, voter=n % 2
        )
        for n in range(6000)
    ]

    def page(request, context):
        start = int(request.page_token or 0)
        token = str(start + 2500) if start + 2500 < len(members) else ""
        return api.ListMembersResponse(members=members[start : start + 2500], next_page_token=token)

    printed = hearsay("members", "--json", addresses(FakeMember(sandbox, ListMembers=page))).stdout
    whole = api.ListMembersResponse(members=members)
    assert json.loads(printed) == json_format.MessageToDict(whole, including_default_value_fields=True)


@pytest.mark.parametrize("token", ["seen", ""], ids=["whole", "half a snapshot"])
def test_a_watch_resumes_on_another_member(sandbox, token):
    def begin(request, context):
        yield api.WatchShardsResponse(resume_token="old")
        yield api.WatchShardsResponse(shards=[api.Shard(name="before")], resume_token=token)
        hang(request, context)

    def go_on(request, context):
        yield api.WatchShardsResponse(shards=[api.Shard(name="after")])

    first, second = FakeMember(sandbox, WatchShards=begin), FakeMember(sandbox, WatchShards=go_on)
    command = sandbox.spawn("command", BIN / "hearsay", "shards", "x", "--follow", addresses(first, second))
    command.wait_for_log("before")
    first.stop()
    assert command.wait() == 0 and "after" in command.log
    assert second.requests == [api.WatchShardsRequest(shards=["x"], resume_token=token)]


def test_a_watch_waits_for_its_only_member_to_restart(sandbox):
    def tell(text):
        def handler(request, context):
            yield api.WatchEventsResponse(events=[api.Event(text=text)], resume_token=text)
            hang(request, context)

        return handler

    first = FakeMember(sandbox, WatchEvents=tell("before"))
    command = sandbox.spawn("command", BIN / "hearsay", "events", "--follow", addresses(first))
    command.wait_for_log("before")
    first.stop()
    holds_for(0.2, lambda: command.running)
    second = FakeMember(sandbox, first.address, WatchEvents=tell("after"))
    command.wait_for_log("after")
    assert [request.resume_token for request in second.requests] == ["before"]


def test_tls_verifies_the_member_and_shows_the_credentials(sandbox):
    def tell_who(request, context):
        name = context.auth_context()["x509_common_name"][0].decode()
        return api.ListShardsResponse(
            answered_by=f"{name} {dict(context.invocation_metadata())['authorization']}"
        )

    authority, stranger = Authority(sandbox.path), Authority(sandbox.path, "stranger")
    server, client = authority.issue("server", hosts=["member.test"]), authority.issue("alice")
    pair = server.key.read_bytes(), server.cert.read_bytes()
    credentials = grpc.ssl_server_credentials([pair], authority.cert.read_bytes(), require_client_auth=True)
    address = addresses(FakeMember(sandbox, credentials=credentials, ListShards=tell_who))
    (token := sandbox.path / "token").write_bytes(b"\xef\xbb\xbf0123456789abcdefghij\r\n\r\n")
    trust, name = f"--ca-file={authority.cert}", "--server-name=member.test"
    identity = [f"--cert-file={client.cert}", f"--key-file={client.key}"]

    assert (
        who_answers(address, trust, name, *identity, "--token-file", token)
        == "alice Bearer 0123456789abcdefghij"
    )
    assert who_answers(address, trust, name, *identity, env={"HEARSAY_TOKEN": "t"}) == "alice Bearer t"
    for options, cause in [
        ([trust, *identity], "IP address mismatch"),
        ([trust, "--server-name=other.test", *identity], "hostname mismatch"),
        ([f"--ca-file={stranger.cert}", name, *identity], "not trusted"),
        ([trust, name], "cannot reach"),
        ([], "does it need TLS"),
    ]:
        assert cause in hearsay("shards", address, *options, status=1).stderr


class Library:
    """The shared library, with one client."""

    def __init__(self, address):
        self.dll = ctypes.CDLL(BUILD / "lib/libhearsay.so")
        self.status = (ctypes.c_int * 257)()
        options = (ctypes.c_char_p * 16)(address.encode())
        self.client = self("hearsay_new", options)

    def __call__(self, name, *arguments):
        function = self.dll[name]
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments, self.status))

    def message(self, kind, message):
        packed = message.SerializeToString()
        return self(f"hearsay__v1__{kind}__unpack", None, ctypes.c_size_t(len(packed)), packed)

    @property
    def code(self):
        return next(code for code in grpc.StatusCode if code.value[0] == self.status[0])


def test_a_client_keeps_its_connection_and_replaces_one_that_has_closed(sandbox):
    peers = []

    def note_peer(request, context):
        peers.append(context.peer())
        return api.SwitchoverResponse()

    member = FakeMember(sandbox, Switchover=note_peer)
    library = Library(member.address)
    large = library.message("switchover_request", api.SwitchoverRequest(shard="x" * 3_000_000))
    assert library("hearsay_call", library.client, large) and library("hearsay_call", library.client, large)
    member.stop()
    FakeMember(sandbox, member.address, Switchover=note_peer)
    assert library("hearsay_call", library.client, large)
    assert peers[0] == peers[1] != peers[2]


def test_a_stream_carries_requests_both_ways(sandbox):
    def answer_two(requests, context):
        for _ in range(2):
            next(requests)
            yield api.AttachResponse()

    library = Library(FakeMember(sandbox, Attach=answer_two).address)
    request = library.message("attach_request", api.AttachRequest())
    stream = library("hearsay_open", library.client, request)
    assert library("hearsay_receive", stream, -1)
    assert not library("hearsay_receive", stream, 20) and library.code == grpc.StatusCode.DEADLINE_EXCEEDED
    library("hearsay_send", stream, request)
    assert library("hearsay_receive", stream, -1)
    assert not library("hearsay_receive", stream, -1) and library.code == grpc.StatusCode.OK
    library("hearsay_send", stream, request)
    assert library.code == grpc.StatusCode.UNAVAILABLE

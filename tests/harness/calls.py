"""Assertions on gRPC calls."""

import contextlib

import grpc

from .api import api


@contextlib.contextmanager
def fails(code, saying=""):
    """with fails("NOT_FOUND", "no member"): client.GetMember(name="z")"""
    try:
        yield
    except grpc.RpcError as error:
        assert (error.code().name, saying in error.details()) == (code, True), error
    else:
        raise AssertionError(f"expected {code}, but the call succeeded")


def read_until(stream, condition):
    """The first message that satisfies it. The call's deadline bounds the wait."""
    return next(message for message in stream if condition(message))


def changed_config(member, change):
    """The fields of an ApplyConfig that makes change(config) to the configuration that `member` has."""
    current = member.rpc.GetConfig()
    config = api.ClusterConfig()
    config.CopyFrom(current.config)
    change(config)
    return {"config": config, "base_version": current.version}

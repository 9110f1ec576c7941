"""A relay in front of the real daemon loses answers and refuses calls."""

import math
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2

import recalld


class Relay(grpc.GenericRpcHandler):
    """Each call takes the next of `faults`, and passes through once there are none."""

    def __init__(self, upstream):
        self.upstream, self.faults, self.calls = upstream, [], 0

    def service(self, details):
        def handle(request, context):
            self.calls += 1
            fault = self.faults.pop(0) if self.faults else None
            if fault in ("overloaded", "store_full"):
                status = status_pb2.Status()
                status.details.add().Pack(error_details_pb2.ErrorInfo(reason=f"ERROR_REASON_{fault.upper()}"))
                context.set_trailing_metadata([("grpc-status-details-bin", status.SerializeToString())])
                context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "retry soon")
            if fault == "silent":
                left = threading.Event()
                context.add_callback(left.set)
                left.wait(30)
            response = self.upstream.unary_unary(details.method)(request)
            if fault == "answer lost":
                context.abort(grpc.StatusCode.UNAVAILABLE, "Socket closed")
            return response

        return grpc.unary_unary_rpc_method_handler(handle)


@pytest.fixture
def relay(daemon):
    with grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)]) as upstream:
        relay = Relay(upstream)
        server = grpc.server(ThreadPoolExecutor(2), [relay])
        relay.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        yield relay
        server.stop(0).wait()


def test_messages_whose_answer_was_lost_are_sent_again_and_stored_once(connect, relay, user):
    memory, relay.faults = connect(relay.address), ["answer lost"] * 2
    memory.ingest([{"role": "user", "content": "Yes"}] * 2, user_id=user)
    assert relay.calls == 3
    assert len(list(memory.list_messages(user_id=user))) == 2


def test_a_read_is_sent_again_until_the_retries_run_out(connect, relay, user):
    memory, relay.faults = connect(relay.address, retries=1), ["answer lost"] * 3
    with pytest.raises(recalld.UnavailableError, match=relay.address):
        memory.recall("bees", user_id=user)
    assert relay.calls == 2
    assert not memory.recall("bees", user_id=user).hits


@pytest.mark.parametrize(
    ("call", "arguments"),
    [("ingest", {"memories": ["I keep bees."]}), ("forget", {"entire": "ENTIRE_USER"}), ("upkeep", {})],
)
def test_any_other_write_that_may_have_landed_is_not_sent_again(connect, relay, user, call, arguments):
    relay.faults = ["answer lost"]
    with pytest.raises(recalld.UnavailableError):
        getattr(connect(relay.address), call)(user_id=user, **arguments)
    assert relay.calls == 1


def test_a_write_that_was_shed_is_sent_again(connect, relay, user):
    relay.faults = ["overloaded"]
    assert connect(relay.address).ingest(memories=["I keep bees."], user_id=user).changes
    relay.faults = ["overloaded"]
    with pytest.raises(recalld.OverloadedError):
        connect(relay.address, retries=0).upkeep(user_id=user)


def test_a_full_disk_has_an_error_of_its_own_and_is_not_tried_again(connect, relay, user):
    relay.faults = ["store_full"]
    with pytest.raises(recalld.StoreFullError) as full:
        connect(relay.address).upkeep(user_id=user)
    assert relay.calls == 1 and not isinstance(full.value, recalld.OverloadedError)


def test_a_refusal_does_not_hide_an_earlier_try_that_landed(connect, relay, user):
    relay.faults = ["answer lost", "overloaded"]
    with pytest.raises(recalld.UnavailableError):
        connect(relay.address, retries=1).ingest([{"role": "user", "content": "Yes"}], user_id=user)


def test_a_call_ends_at_its_own_deadline_or_the_clients(connect, relay, user):
    relay.faults = ["silent"] * 2
    with pytest.raises(recalld.DeadlineExceededError, match=relay.address):
        connect(relay.address).recall("bees", user_id=user, timeout=0.05)
    with pytest.raises(TimeoutError):
        connect(relay.address, timeout=0.05).recall("bees", user_id=user)
    relay.faults = []
    assert not connect(relay.address, timeout=0).recall("bees", user_id=user, timeout=math.inf).hits

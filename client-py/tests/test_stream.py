import asyncio
import gc
import threading

import pytest

import recalld
from recalld import Push, Withdrawal

TOKENS = ["You ", "could ", "have ", "some ", "peanuts ", "as ", "a ", "snack", "."]


@pytest.fixture
def allergic(daemon, user):
    with recalld.Client(daemon.address) as memory:
        memory.ingest(memories=["I'm allergic to peanuts."], user_id=user)
    return user


def test_wrapped_tokens_pass_unchanged_with_a_push_among_them(memory, allergic):
    entries = list(memory.recall_stream(user_id=allergic).wrap(iter(TOKENS)))
    assert [it for it in entries if isinstance(it, str)] == TOKENS
    assert [it.hit.content for it in entries if isinstance(it, Push)] == ["I'm allergic to peanuts."]


def test_tokens_may_be_chunks_of_any_kind(memory, allergic):
    chunks = [{"delta": token} for token in (None, *TOKENS)]
    entries = list(memory.recall_stream(user_id=allergic).wrap(chunks, text=lambda chunk: chunk["delta"]))
    assert [it for it in entries if not isinstance(it, Push)] == chunks and len(entries) == len(chunks) + 1
    with pytest.raises(TypeError, match="text="):
        list(memory.recall_stream(user_id=allergic).wrap(chunks))


def test_a_push_comes_while_an_async_source_is_still_writing(daemon, allergic):
    async def endless():
        for token in TOKENS:
            yield token
        while True:
            await asyncio.sleep(0.01)
            yield " "

    async def first_push():
        async with recalld.AsyncClient(daemon.address) as memory, memory.recall_stream(user_id=allergic) as stream:
            return await anext(entry async for entry in stream.wrap(endless()) if isinstance(entry, Push))

    assert "peanuts" in asyncio.run(asyncio.wait_for(first_push(), 60)).context


def test_a_draft_brings_a_push_and_a_forget_withdraws_it(memory, allergic):
    stream = memory.recall_stream(user_id=allergic, timeout=60)
    events = iter(stream)
    stream.draft("".join(TOKENS) + " ")
    push = next(events)
    memory.forget([push.hit.id], user_id=allergic)
    stream.send("Or an apple. ")
    stream.finish()
    assert list(events) == [Withdrawal(id=push.hit.id)]
    with pytest.raises(ValueError, match="no more text"):
        stream.send("More")


def test_a_refusal_keeps_its_status_though_tokens_cross_it(memory):
    for _ in range(20):
        with pytest.raises(recalld.InvalidArgumentError, match="user_id"):
            list(memory.recall_stream(user_id="").wrap(TOKENS * 10))


def test_with_on_error_the_tokens_outlast_a_daemon_that_is_down(connect, nobody):
    errors = []
    assert list(connect(nobody).recall_stream(user_id="ana").wrap(TOKENS, on_error=errors.append)) == TOKENS
    assert [type(error) for error in errors] == [recalld.DaemonDownError]
    with pytest.raises(recalld.DaemonDownError, match=nobody):
        list(connect(nobody).recall_stream(user_id="ana").wrap(TOKENS))


def test_an_abandoned_stream_leaves_no_thread(memory, user):
    before = set(threading.enumerate())
    stream = memory.recall_stream(user_id=user)
    stream.send("Hello")
    started = set(threading.enumerate()) - before
    del stream
    gc.collect()
    assert started
    for thread in started:
        thread.join(60)
        assert not thread.is_alive()


def test_a_reply_that_claims_too_much_is_flagged(memory, allergic):
    [flag] = memory.check_reply("As we agreed, the launch is on Friday.", user_id=allergic).flags
    assert flag.fault == recalld.v1.FAULT_UNSUPPORTED_CLAIM

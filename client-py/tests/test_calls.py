import asyncio
import pickle
from datetime import datetime, timedelta, timezone

import anthropic.types
import openai.types.chat
import openai.types.responses
import pytest

import recalld
from recalld import v1

ALLERGY = {"role": "user", "content": "I'm allergic to peanuts."}


def stored(memory, user):
    return [(message.role, message.content) for message in memory.list_messages(user_id=user)]


def test_what_is_ingested_is_recalled_edited_and_forgotten(memory, user):
    memory.ingest([ALLERGY], user_id=user, session_id="s1")
    assert "peanuts" in memory.recall("Suggest a snack", user_id=user, limit=5).context
    [kept] = memory.list(user_id=user)
    assert memory.update(kept.id, "I'm allergic to cashews.", user_id=user).memory.revision > kept.revision
    assert memory.get(kept.id, user_id=user).memory.content == "I'm allergic to cashews."
    assert memory.forget(kept.id, user_id=user).memories == 1
    assert not memory.recall("Suggest a snack", user_id=user).hits


def test_zero_and_false_are_sent_and_none_is_not(memory, user):
    memory.ingest(memories="I keep bees.", user_id=user, project=None)
    assert not memory.recall("Explain quicksort", user_id=user, min_relevance=None).hits
    assert memory.recall("Explain quicksort", user_id=user, min_relevance=0).hits
    assert not memory.update_settings({"keep_messages": False}, user_id=user).settings.keep_messages


def test_an_empty_value_clears_its_field(memory, user):
    later = datetime.now(timezone.utc) + timedelta(days=9)
    statement = {"content": "I keep bees.", "metadata": {"a": "b"}, "expires_at": later, "pinned": True}
    id = memory.ingest(memories=[statement], user_id=user).changes[0].id
    edited = memory.update(id, user_id=user, metadata={}, importance=5).memory
    assert (dict(edited.metadata), edited.importance, edited.pinned) == ({}, 5, True) and edited.expires_at
    assert not memory.update(id, user_id=user, update_mask=["expires_at"]).memory.expires_at


def test_datetimes_and_the_names_of_enum_values_are_taken(memory, user):
    said = datetime(2026, 3, 1, 9, tzinfo=timezone(timedelta(hours=8)))
    memory.ingest([ALLERGY | {"time": said}], user_id=user)
    [message] = memory.list_messages(user_id=user, filter={"since": datetime(2026, 2, 1), "kind": "KIND_MESSAGE"})
    assert datetime.fromisoformat(message.time) == said
    assert not memory.recall("peanuts", user_id=user, as_of=said - timedelta(days=1)).hits
    assert list(memory.list(user_id=user, statuses=[v1.STATUS_ARCHIVED, "STATUS_ACTIVE"]))
    assert memory.forget(user_id=user, entire="ENTIRE_USER").messages == 1


def test_openai_objects_go_as_they_are(memory, user):
    call = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"city":"杭州"}'}}
    reply = openai.types.chat.ChatCompletionMessage(role="assistant", content=None, tool_calls=[call])
    item = openai.types.responses.ResponseFunctionToolCall(
        type="function_call", call_id="c2", name="now", arguments="{}"
    )
    asked = {"role": "user", "content": ({"type": "text", "text": "Is it raining?"},)}
    memory.ingest([asked, reply, {"role": "tool", "tool_call_id": "c1", "content": "Dry"}, item], user_id=user)
    assert stored(memory, user) == [
        ("user", "Is it raining?"),
        ("assistant", '[tool call] weather({"city":"杭州"})'),
        ("tool", "Dry"),
        ("assistant", "[tool call] now({})"),
    ]


def test_anthropic_objects_go_as_they_are_whole_or_as_blocks(memory, user):
    use = {"type": "tool_use", "id": "t1", "name": "order", "input": {"id": 2**63 - 1, "note": None}}
    usage = {"input_tokens": 1, "output_tokens": 1}
    reply = anthropic.types.Message(id="msg_1", type="message", role="assistant", model="m", content=[use], usage=usage)
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "Sent"}]}
    memory.ingest([reply, {"role": "assistant", "content": reply.content}, result], user_id=user)
    called = ("assistant", '[tool call] order({"id":9223372036854775807,"note":null})')
    assert stored(memory, user) == [called, called, ("tool", "Sent")]


def test_a_replayed_history_is_stored_once_if_it_has_ids_or_times(memory, user):
    plain = v1.NewMessage(role="user", content="Again")
    history = [ALLERGY | {"id": "m1"}, {"role": "user", "content": "Hello", "time": "2026-03-01T09:00:00Z"}, plain]
    for _ in range(2):
        memory.ingest(history, user_id=user)
    assert [content for _, content in stored(memory, user)] == [ALLERGY["content"], "Hello", "Again", "Again"]
    assert not plain.id


def test_a_listing_walks_every_page_and_can_be_resumed(memory, user):
    memory.ingest([{"role": "assistant", "content": f"Step {n}"} for n in range(5)], user_id=user)
    listing = memory.list_messages(user_id=user, page_size=2)
    assert [it.content for it in listing] == [f"Step {n}" for n in range(5)]
    pages = list(listing.pages())
    assert [len(page.messages) for page in pages] == [2, 2, 1]
    assert len(list(memory.list_messages(user_id=user, page_token=pages[0].next_page_token))) == 3
    assert user in list(memory.list_users())


def test_refusals_are_typed_and_name_the_field(memory, user):
    with pytest.raises(recalld.InvalidArgumentError) as refused:
        memory.ingest([{"role": "narrator", "content": "Hello"}], user_id=user)
    copied = pickle.loads(pickle.dumps(refused.value))
    assert (copied.reason, copied.field) == ("ERROR_REASON_INVALID_FIELD", "messages[0].role")
    with pytest.raises(recalld.NotFoundError):
        memory.get("abcdefghij", user_id=user)
    memory.ingest([ALLERGY | {"id": "m1"}], user_id=user)
    with pytest.raises(recalld.AlreadyExistsError):
        memory.ingest([{"id": "m1", "role": "user", "content": "Other words"}], user_id=user)
    with pytest.raises(recalld.StaleRevisionError):
        memory.update(next(iter(memory.list(user_id=user))).id, user_id=user, pinned=True, expected_revision=99)


@pytest.mark.parametrize(
    ("field", "value"),
    [("user_id", 7), ("messages", "Hello"), ("messages", [{"content": b"x"}]), ("limit", -1), ("filter", {"kin": 1})],
)
def test_an_argument_that_cannot_be_sent_is_named(nobody, field, value):
    with pytest.raises(recalld.InvalidArgumentError, match=f"^{field}: ") as refused:
        recalld.Client(nobody).recall(**{"user_id": "ana", field: value})
    assert refused.value.field == field


def test_an_async_client_outlives_its_event_loop(daemon, user):
    memory = recalld.AsyncClient(daemon.address)
    asyncio.run(memory.ingest([ALLERGY], user_id=user))
    assert asyncio.run(memory.recall("peanuts", user_id=user)).hits


def test_an_export_imports_as_another_user(memory, user):
    memory.ingest([ALLERGY], user_id=user, session_id="s1")
    records = list(memory.export(user_id=user, page_size=1))
    placed = memory.import_(records, user_id=f"{user}-copy")
    assert (placed.memories, placed.messages, list(placed.refused)) == (1, 1, [])
    assert list(memory.export(user_id=f"{user}-copy"))[1:] == records[1:]


def test_a_background_ingest_can_be_waited_for(memory, user):
    assert memory.ingest([ALLERGY], user_id=user, background=True).deferred
    assert memory.get_pending(user_id=user, wait_ms=60_000).pending.done
    assert stored(memory, user) == [("user", ALLERGY["content"])]
    assert memory.refine(user_id=user).pending.llm == v1.LLM_STATE_OFF


def test_a_memory_that_is_due_is_reviewed(memory, user):
    memory.ingest(memories=[{"content": "I keep bees.", "time": "2020-01-01T00:00:00Z"}], user_id=user)
    [due] = memory.review(user_id=user)
    memory.answer_review(due.memory.id, False, user_id=user)
    assert list(memory.review(user_id=user)) == []
    assert memory.get_overview(user_id=user).inactive_memories == 1
    assert memory.get_access().right == v1.RIGHT_OPERATOR

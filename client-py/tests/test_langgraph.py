import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from recalld import Client
from recalld.langgraph import RecalldStore


@pytest.fixture
def client(daemon):
    with Client(daemon.address) as client:
        yield client


@pytest.fixture
def store(client, user):
    return RecalldStore(client, user_id=user)


def test_a_graph_remembers_in_one_run_what_it_was_told_in_another(store):
    class State(TypedDict):
        said: str
        known: list[str]

    def agent(state, *, store: BaseStore):
        known = [item.value["text"] for item in store.search(("memories", "ana"), query=state["said"], limit=1)]
        store.put(("memories", "ana"), state["said"], {"text": state["said"]})
        return {"known": known}

    graph = StateGraph(State).add_node(agent).add_edge(START, "agent").compile(store=store)
    store.put(("memories", "ben"), "pet", {"text": "My cat is called Tom."})
    graph.invoke({"said": "My cat is called Miso."})
    graph.invoke({"said": "I work as a nurse."})
    assert asyncio.run(graph.ainvoke({"said": "What is my cat called?"}))["known"] == ["My cat is called Miso."]


def test_random_operations_give_what_langgraphs_own_store_gives(store):
    chance, model = random.Random(1), InMemoryStore()
    namespaces = [("a",), ("a", "b"), ("a", "b", "c"), ("ab",), ("名", "b")]

    def seen(store, namespace, key, conditions):
        item, found = store.get(namespace, key), store.search(namespace[:2], filter=conditions, limit=99)
        return item and item.value, sorted((it.namespace, it.key, it.value["n"]) for it in found)

    for n in range(40):
        namespace, key = chance.choice(namespaces), chance.choice("bc")
        value = chance.choice(
            [None, {"n": n}, {"n": n, "text": "I live in Porto."}, {"n": n, "text": "I live in Oslo."}]
        )
        conditions = chance.choice([None, {"n": {"$gt": n - 5}}, {"text": "I live in Oslo."}])
        for each in (store, model):
            each.delete(namespace, key) if value is None else each.put(namespace, key, value)
        assert seen(store, namespace, key, conditions) == seen(model, namespace, key, conditions)
    for namespace in namespaces:
        store.put(namespace, "z", {})
    for options in ({}, {"prefix": ("a", "*")}, {"suffix": ("b",)}, {"max_depth": 1, "offset": 1}):
        assert store.list_namespaces(**options) == model.list_namespaces(**options)


def test_credentials_are_masked_at_any_depth_and_the_rest_is_left_alone(store, client, user):
    token, rest = "ghp_" + "a1B2" * 9, {"n": 7, "ok": True, "none": None, "text": "I keep bees.", "list": [1.5, "a"]}
    store.put(
        ("a",), "k", rest | {"login": {"password": "hunter2!x9Q"}, "cards": [4111111111111111], "note": f"Use {token}."}
    )
    value = store.get(("a",), "k").value
    assert {key: value[key] for key in rest} == rest
    assert value["login"]["password"].startswith("[masked: ") and value["cards"][0].startswith("[masked: ")
    assert value["note"] == "Use [masked: GitHub token]."
    assert not any("hunter2" in message.content for message in client.list_messages(user_id=user))


def test_a_value_comes_back_exactly_with_masking_off(client, user):
    store = RecalldStore(client, user_id=user, mask_credentials=False)
    value = {
        "password": "hunter2hunter2",
        "card": 4111111111111111,
        "none": None,
        "big": random.Random(1).randbytes(20_000).hex(),
    }
    store.put(("a",), "k", value, index=["password"])
    assert store.get(("a",), "k").value == value
    assert [it.value for it in store.search(("a",), query="password")] == [value]


def test_a_query_ranks_indexed_items_and_then_gives_the_rest(store):
    store.put(("a",), "hidden", {"text": "I keep bees."}, index=False)
    store.put(("a",), "bees", {"text": "I keep bees.", "kind": "hobby"})
    store.put(("a",), "oboe", {"text": "I play the oboe.", "kind": "hobby"})
    store.put(("a",), "work", {"text": "I work as a nurse.", "note": "bees"}, index=["text"])
    found = store.search(("a",), query="Do I keep bees?")
    assert (found[0].key, found[-1].key, found[-1].score, len(found)) == ("bees", "hidden", None, 4)
    assert [it.key for it in store.search((), query="bees", filter={"kind": "hobby"}, offset=1)] == ["oboe"]


def test_racing_puts_leave_one_version_and_a_delete_none(store, client, user):
    store.put(("a",), "k", {"n": -1})
    first = store.get(("a",), "k")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: store.put(("a",), "k", {"n": n}), range(12)))
    last = asyncio.run(store.aget(("a",), "k"))
    assert last.value["n"] >= 0 and last.created_at == first.created_at < last.updated_at
    assert len(list(client.list_messages(user_id=user))) == 1
    store.delete(("a",), "k")
    assert not list(client.list_messages(user_id=user))

import pytest

import recalld


def batch(user, n, role="assistant"):
    return {"user_id": user, "session_id": "s", "messages": [{"id": str(n), "role": role, "content": f"Step {n}"}]}


def test_batches_are_stored_in_order_and_read_only_a_little_ahead(memory, user):
    stored = []

    def batches():
        for n in range(40):
            assert n - len(stored) <= 16
            yield batch(user, n)

    assert memory.bulk_ingest(batches(), on_stored=lambda n, response: stored.append((n, response))) == 40
    assert [(n, response.changes[0].message_id) for n, response in stored] == [(n, str(n)) for n in range(40)]
    assert memory.bulk_ingest([]) == 0


def test_refused_batches_are_named_and_the_rest_stored(memory, user):
    with pytest.raises(recalld.BulkIngestError, match="2 of 4") as partly:
        memory.bulk_ingest([batch(user, 0), batch(user, 1, "narrator"), {"user": user}, batch(user, 3)])
    assert {n: type(why) for n, why in partly.value.refused.items()} == dict.fromkeys(
        [1, 2], recalld.InvalidArgumentError
    )
    why = partly.value.refused[1]
    assert (why.reason, why.field) == ("ERROR_REASON_INVALID_FIELD", "messages[0].role")
    assert [it.message_id for it in memory.list_messages(user_id=user)] == ["0", "3"]


def test_an_error_of_the_source_reaches_the_caller(memory, user):
    with pytest.raises(ZeroDivisionError):
        memory.bulk_ingest(batch(user, 1 // n) for n in (1, 0))


def test_a_daemon_that_is_down_is_named_in_an_import(connect, nobody):
    with pytest.raises(recalld.DaemonDownError, match=nobody):
        connect(nobody).bulk_ingest(batch("ana", n) for n in range(40))


def test_a_broken_import_says_where_to_take_it_up(connect, start_daemon, user):
    daemon, stored = start_daemon(), []

    def batches():
        for n in range(60):
            if n == 20:
                daemon.process.kill()
            yield batch(user, n)

    with pytest.raises(recalld.BulkIngestError, match="broke off") as broken:
        connect(daemon.address).bulk_ingest(batches(), on_stored=lambda n, _: stored.append(n))
    assert stored == list(range(broken.value.answered)) and stored

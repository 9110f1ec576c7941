from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from recalld import DaemonDownError, RecalldError, v1


def test_a_backup_is_a_whole_file(memory, tmp_path):
    memory.ingest([{"role": "tool", "content": "Zephyrine"}], user_id="backed-up")
    size = memory.backup(tmp_path / "monday")
    [saved] = [path.read_bytes() for path in tmp_path.iterdir()]
    assert len(saved) == size
    assert saved.startswith(b"recalld backup\n")
    assert b"Zephyrine" in saved


def test_a_failed_backup_leaves_the_earlier_one(connect, nobody, tmp_path):
    (tmp_path / "monday").write_text("earlier")
    with pytest.raises(DaemonDownError):
        connect(nobody).backup(tmp_path / "monday")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_backup_that_lacks_damaged_records_is_an_error_and_is_saved_beside_the_earlier_one(connect, tmp_path):
    parts = [v1.BackupResponse(data=b"later"), v1.BackupResponse(missing_records=2)]
    backup = grpc.unary_stream_rpc_method_handler(lambda *_: (part.SerializeToString() for part in parts))
    server = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("recalld.v1.MemoryService", {"Backup": backup})]
    )
    address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    (tmp_path / "monday").write_text("earlier")
    with pytest.raises(RecalldError, match="lacks 2"):
        connect(address).backup(tmp_path / "monday")
    server.stop(0).wait()
    assert {it.name: it.read_text() for it in tmp_path.iterdir()} == {"monday": "earlier", "monday.incomplete": "later"}

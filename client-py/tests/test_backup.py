import pytest

from recalld import DaemonDownError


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

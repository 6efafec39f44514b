from roomtone_device.transport.spool import Spool, read_batch


def test_corrupt_batch_yields_intact_messages_and_is_preserved(tmp_path):
    path = Spool(tmp_path).add_batch([b"first", b"second", b"third"])
    path.write_bytes(path.read_bytes().replace(b"second", b"sec0nd"))
    assert read_batch(path) == [b"first", b"third"]
    assert path.with_suffix(".damaged").read_bytes() == path.read_bytes()


def test_batch_order_is_preserved_when_the_clock_goes_back(tmp_path, monkeypatch):
    first = Spool(tmp_path).add_batch([b"first"])
    monkeypatch.setattr("time.time_ns", lambda: 5)
    assert [first, Spool(tmp_path).add_batch([b"second"])] == Spool(tmp_path).list_batches()

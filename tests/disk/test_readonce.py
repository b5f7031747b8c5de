import io
import os
from random import Random

import pytest

from dcmd.base.splice import FileChangedError
from dcmd.disk.readonce import ReadOnce

DATA = Random(0).randbytes(100_001)


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "a").write_bytes(DATA)
    with ReadOnce((tmp_path / "a").open("rb")) as reader:
        yield reader


@pytest.mark.parametrize("room", [0, 20_000, 1 << 20])
def test_it_reads_like_a_plain_file(reader, room):
    reader.room, file, random = room, io.BufferedReader(reader, 4096), Random(room)
    for _ in range(300):
        at, count = random.randrange(110_000), random.choice([1, 4096, random.randrange(50_000)])
        file.seek(at)
        assert file.read(count) == DATA[at : at + count]
    assert file.seek(0, io.SEEK_END) == len(DATA)


def test_it_keeps_what_it_has_room_for_and_notices_a_file_that_shrank(reader, tmp_path):
    reader.room = 8192
    reader.read(len(DATA))
    os.truncate(tmp_path / "a", 0)
    reader.seek(0)
    assert reader.read(8192) == DATA[:8192]
    with pytest.raises(FileChangedError):
        reader.read(1)

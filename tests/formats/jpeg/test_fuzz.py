"""Damaged files are refused or handled, and an edit never reaches their picture."""

import io
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from dcmd.base.errors import RefusedError
from dcmd.base.orientation import compose
from dcmd.formats.jpeg.header import check_complete
from dcmd.formats.jpeg.pixels import read_preview
from dcmd.formats.jpeg.progressive import read_block_means
from tests.formats.jpeg.awkward import EDITABLE, IMAGE
from tests.formats.jpeg.judge import edit, header_of
from tests.formats.jpeg.make import encode

SEEDS = [data for data in EDITABLE.values() if len(data) < 10_000]


def damage(data, random):
    data = bytearray(data)
    reach = random.choice([120, 600, len(data)])
    for _ in range(random.randint(1, 4)):
        at = random.randrange(min(reach, len(data)))
        junk = random.choice([b"\0", b"\xff", b"\1", b"<", b"/", random.randbytes(1)])
        data[at : at + random.choice([1, 1, 1, 1, 0, 2])] = junk
    return bytes(data)


def exercise(data):
    with suppress(RefusedError):
        before = header_of(data)
        assert all(
            isinstance(text, str)
            for text in (before.facts.make, before.facts.model, before.facts.serial)
        )
        check_complete(io.BytesIO(data), before)
        read_preview(io.BytesIO(data), before)
        wanted = compose(before.orientation, 90)
        new, plan = edit(data, orientation=wanted, add=["water"])
        try:
            after = header_of(new)
        except RefusedError as error:
            raise AssertionError("the edit broke the file") from error
        assert after.orientation == wanted
        assert new[after.scan_start :] == data[before.scan_start :]
        assert {*after.facts.keywords} >= {*before.facts.keywords}
        assert ("water" in after.facts.keywords) == bool(plan.added)
        assert (after.facts.taken, after.facts.edited) == (before.facts.taken, before.facts.edited)


@settings(max_examples=300)
@given(st.integers(0, len(SEEDS) - 1), st.randoms(use_true_random=True))
def test_damaged_metadata(index, random):
    exercise(damage(SEEDS[index], random))


@settings(max_examples=100)
@given(st.randoms(use_true_random=True))
def test_damaged_progressive_scans(random):
    data = damage(encode(IMAGE, progressive=True), random)
    with suppress(RefusedError):
        header = header_of(data)
        means = read_block_means(io.BytesIO(data), header)
        assert means.shape == (-(-header.height // 8), -(-header.width // 8), 3)

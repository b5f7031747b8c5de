from pathlib import Path

import pytest

from dcmd.bench.advice import advise
from dcmd.bench.profiling import Cost, Measurement
from dcmd.config import Config
from dcmd.process.outcome import Outcome


def photo(is_rewritten=False, **stages):
    outcome = Outcome(Path("a.jpg"), stages=stages)
    return Measurement(outcome, cost=Cost(ms=outcome.ms), is_rewritten=is_rewritten)


@pytest.mark.parametrize(
    ("slow", "settings", "remedy"),
    [
        (photo(True, write=1200, glance=80), {}, "`write: sidecar`"),
        (photo(True, write=1200, glance=80), {"rotate": "pixels"}, "`rotate: tag`"),
        (photo(write=400, glance=80), {}, "`keywords: false`"),
        (photo(decode=400, glance=80), {"use_previews": False}, "`use_previews: true`"),
        (photo(decode=400, glance=80), {}, "no setting"),
        (photo(study=900, decode=80), {"engine": "large"}, "`engine: auto`"),
    ],
)
def test_it_names_the_setting_for_what_made_the_slow_photos_slow(slow, settings, remedy):
    quick = [photo(lookup=200)] * 20
    [advice] = advise([slow, *quick], Config(**settings), budget_ms=300)
    assert remedy in advice


def test_waiting_for_a_processor_is_not_io():
    assert Cost(ms=100, cpu_ms=30, queued_ms=50).io_ms == 20

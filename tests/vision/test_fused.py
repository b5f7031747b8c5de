import pytest

from dcmd import SHIPPED
from dcmd.base.images import TURNS, turned
from dcmd.bench.samples import drawn_landscape
from dcmd.vision.fused import FusedEngine


@pytest.fixture(scope="module")
def engine():
    return FusedEngine(SHIPPED / "models")


@pytest.mark.parametrize("needs", TURNS)
def test_every_look_finds_the_turn_but_only_four_views_can_agree(engine, needs):
    image = turned(drawn_landscape(400, 300, 0), -needs)
    glances, studies = list(engine.glances(image)), list(engine.studies(image))
    assert {look.best_turn for look in glances + studies} == {needs}
    assert [look.views_agree for look in glances] == [False, False, True]
    assert [look.views_agree for look in studies] == [False, True]

"""A world in which up is where the sky is, so that these tests depend on no trained model."""

import msgspec
import numpy as np
import pytest

from dcmd.base.images import TURNS, turned
from dcmd.config import Config
from dcmd.process.corrections import Corrections
from dcmd.process.pipeline import Pipeline
from dcmd.vision.evidence import CATEGORIES, Evidence, softmax

GLANCES = ["glance", "second glance", "four glances"]
STUDIES = ["half a study", "study"]


class SkyEngine:
    def __init__(self):
        self.category = "mountains"
        self.certainty = dict.fromkeys(GLANCES + STUDIES, 0.96)
        self.turns = {}
        self.looks = []
        self.meanwhile = lambda: None

    def glances(self, image):
        return (self._look(kind, image) for kind in GLANCES)

    def studies(self, image):
        return (self._look(kind, image) for kind in STUDIES)

    def _look(self, kind, image):
        self.looks.append((kind, image.shape[:2]))
        self.meanwhile()
        tops = np.array([turned(image, turn)[:20].mean() for turn in TURNS])
        categories = dict.fromkeys(CATEGORIES, 0.01) | {self.category: self.certainty[kind]}
        turns = np.array(self.turns.get(kind, softmax(tops / 8)))
        return Evidence(turns, categories, views_agree=kind in (GLANCES[-1], STUDIES[-1]))


@pytest.fixture
def engine(monkeypatch):
    engine = SkyEngine()
    monkeypatch.setattr("dcmd.process.judge.load_engine", lambda *_: engine)
    return engine


@pytest.fixture
def config(tmp_path):
    return Config(state_dir=tmp_path / "state")


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    return tmp_path / "card"


@pytest.fixture
def run(config, engine):
    def run(*paths, dry_run=False, again=False, **settings):
        with Pipeline(msgspec.structs.replace(config, **settings), dry_run, again) as pipeline:
            outcomes = list(pipeline.process_all(paths))
        return outcomes[0] if len(paths) == 1 else outcomes

    return run


@pytest.fixture
def person(config):
    with Corrections(config) as corrections:
        yield corrections

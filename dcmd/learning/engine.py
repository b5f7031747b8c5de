"""The default engine, with what `dcmd learn` has added."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from dcmd.base.images import Image
from dcmd.config import Config
from dcmd.learning.store import FILE, Lesson, load_lesson, widened
from dcmd.vision import engines
from dcmd.vision.evidence import CATEGORIES, Engine, Evidence, softmax
from dcmd.vision.fused import FusedEngine, upright_mean
from dcmd.vision.network import Views


def load_engine(config: Config) -> Engine:
    """The engine that the settings name. Only the default one can be taught."""
    if config.engine == "auto":
        return TaughtEngine(FusedEngine(config.models_dir), config.state_dir)
    return engines.load_engine(config.engine, config.models_dir)


class TaughtEngine:
    """Takes up a new lesson at the next photo, so that the daemon needs no restart."""

    def __init__(self, engine: FusedEngine, state_dir: Path) -> None:
        self._engine = engine
        self._state_dir = state_dir
        self._version: tuple[int, int] | None = None
        self._lesson: Lesson | None = None

    @property
    def model(self) -> str:
        return self._engine.model

    @property
    def vocabulary(self) -> tuple[str, ...]:
        lesson = self._current_lesson()
        taught = lesson.categories[len(CATEGORIES) :] if lesson else []
        return (*self._engine.vocabulary, *taught)

    def looks(self, image: Image) -> Iterator[Evidence]:
        return (self._weigh(image, views) for views in self._engine.network.looks(image))

    def _weigh(self, image: Image, views: Views) -> Evidence:
        if (lesson := self._current_lesson()) is None:
            return self._engine.weigh(image, views)
        for_turns, for_categories = lesson.adjustments(views.embeddings)
        evidence = self._engine.weigh(image, replace(views, turns=views.turns + for_turns))
        scores = widened(np.array([*evidence.categories.values()]), len(lesson.categories))
        chances = softmax(scores + upright_mean(views, for_categories)).tolist()
        return replace(evidence, categories=dict(zip(lesson.categories, chances, strict=True)))

    def _current_lesson(self) -> Lesson | None:
        try:
            stat = (self._state_dir / FILE).stat()
        except FileNotFoundError:
            return None
        if self._version != (version := (stat.st_ino, stat.st_mtime_ns)):
            lesson = load_lesson(self._state_dir)
            if lesson and lesson.network_checksum != self._engine.fusion.network_checksum:
                logging.getLogger(__name__).warning(
                    "The network has changed. Run `dcmd learn` to teach it your corrections."
                )
                lesson = None
            self._version, self._lesson = version, lesson
        return self._lesson

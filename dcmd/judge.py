"""Look at a photo no more closely than it takes: preview, then pixels, then all four turns."""

from dataclasses import dataclass
from typing import BinaryIO

import cv2

from dcmd.config import Config
from dcmd.decision import is_settled
from dcmd.jpeg.header import Header
from dcmd.jpeg.pixels import read_pixels, read_preview
from dcmd.learning.engine import TaughtEngine
from dcmd.outcome import Outcome
from dcmd.vision.engines import load_engine
from dcmd.vision.evidence import Evidence, Image
from dcmd.vision.fused import FusedEngine

LEAST_SIDE = 160
"""No engine gains from a picture whose short side is longer."""


@dataclass(frozen=True)
class Sight:
    image: Image
    evidence: Evidence


class Judge:
    def __init__(self, config: Config) -> None:
        cv2.setNumThreads(1)  # Pictures this small gain nothing; --jobs uses more cores.
        self._config = config
        self._engine = load_engine(config.engine, config.models_dir)
        if isinstance(self._engine, FusedEngine):
            self._engine = TaughtEngine(self._engine, config.state_dir)

    def look(self, file: BinaryIO, header: Header, outcome: Outcome) -> Sight:
        """A glance can only confirm that a photo stays as it is. A turn takes the real pixels."""
        with outcome.timing("preview"):
            preview = read_preview(file, header) if self._config.use_previews else None
        if preview is not None and (sight := self._glance(preview, header, outcome)):
            outcome.route = "preview"
            return sight
        outcome.route = "pixels"
        with outcome.timing("decode"):
            image = read_pixels(file, header, LEAST_SIDE, self._config.decode_memory_mb)
        if preview is None and (sight := self._glance(image, header, outcome)):
            return sight
        with outcome.timing("study"):
            return Sight(image, self._engine.study(image))

    def _glance(self, image: Image, header: Header, outcome: Outcome) -> Sight | None:
        with outcome.timing("glance"):
            evidence = self._engine.glance(image)
        # A signed file stays as it is, whatever a study would find.
        return Sight(image, evidence) if header.signed or is_settled(evidence) else None

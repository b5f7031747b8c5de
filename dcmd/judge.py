"""Look at a photo no more closely than it takes: preview, then pixels, then all four turns."""

from dataclasses import dataclass, replace
from typing import BinaryIO

import cv2

from dcmd.config import Config
from dcmd.decision import is_borderline, is_settled, may_stay, stays, wants_another_glance
from dcmd.jpeg.header import Header
from dcmd.jpeg.pixels import read_pixels, read_preview
from dcmd.learning.engine import TaughtEngine
from dcmd.outcome import Outcome
from dcmd.vision.engines import load_engine
from dcmd.vision.evidence import Evidence, Image
from dcmd.vision.fused import FusedEngine
from dcmd.vision.picture import is_flat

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
        """A preview can only confirm that a photo stays as it is. A turn takes the real pixels."""
        with outcome.timing("preview"):
            preview = read_preview(file, header) if self._config.use_previews else None
        if preview is not None:
            evidence = self._glance(preview, outcome, is_preview=True)
            if may_stay(evidence) and not (header.signed or is_settled(evidence, is_preview=True)):
                evidence = self._study(preview, outcome)
            if header.signed or stays(evidence):
                outcome.route = "preview"
                return Sight(preview, evidence)
        outcome.route = "pixels"
        with outcome.timing("decode"):
            image = read_pixels(file, header, LEAST_SIDE, self._config.decode_memory_mb)
        if preview is None:
            evidence = self._glance(image, outcome, is_preview=False)
            if is_settled(evidence, is_preview=False):
                return Sight(image, evidence)
        evidence = self._study(image, outcome)
        if is_borderline(evidence):
            evidence = evidence.with_mirror_image(self._study(image[:, ::-1].copy(), outcome))
        return Sight(image, evidence)

    def _glance(self, image: Image, outcome: Outcome, is_preview: bool) -> Evidence:
        with outcome.timing("glance"):
            for glance in self._engine.glances(image):
                evidence = _unless_flat(glance, image, is_preview)
                if not wants_another_glance(evidence, is_preview):
                    break
            return evidence

    def _study(self, image: Image, outcome: Outcome) -> Evidence:
        with outcome.timing("study"):
            return _unless_flat(self._engine.study(image), image, is_preview=False)


def _unless_flat(evidence: Evidence, image: Image, is_preview: bool) -> Evidence:
    """The models know only photographs, and can be sure and wrong about anything else."""
    if not is_settled(evidence, is_preview) and is_flat(image):
        return replace(evidence, has_up=0)
    return evidence

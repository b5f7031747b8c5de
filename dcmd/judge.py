"""Look at a photo no more closely than it takes: preview, then pixels, then all four turns."""

from dataclasses import dataclass, replace
from typing import BinaryIO

import cv2

from dcmd.config import Config
from dcmd.decision import is_borderline, is_settled, may_stay, stays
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

        def see(image: Image, closely: bool) -> Sight:
            with outcome.timing("study" if closely else "glance"):
                evidence = self._engine.study(image) if closely else self._engine.glance(image)
                # The models know only photographs, and can be sure and wrong about anything else.
                if not is_settled(evidence, image is preview) and is_flat(image):
                    evidence = replace(evidence, has_up=0)
                return Sight(image, evidence)

        with outcome.timing("preview"):
            preview = read_preview(file, header) if self._config.use_previews else None
        if preview is not None:
            sight = see(preview, closely=False)
            if may_stay(sight.evidence) and not is_settled(sight.evidence, is_preview=True):
                sight = see(preview, closely=True)
            if header.signed or stays(sight.evidence):
                outcome.route = "preview"
                return sight
        outcome.route = "pixels"
        with outcome.timing("decode"):
            image = read_pixels(file, header, LEAST_SIDE, self._config.decode_memory_mb)
        if preview is None:
            sight = see(image, closely=False)
            if is_settled(sight.evidence, is_preview=False):
                return sight
        evidence = see(image, closely=True).evidence
        if is_borderline(evidence):
            mirrored = see(image[:, ::-1].copy(), closely=True).evidence
            evidence = evidence.with_mirror_image(mirrored)
        return Sight(image, evidence)

"""Look at a photo no more closely than it takes: preview, then pixels, then all four turns."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from dcmd.base.images import Image
from dcmd.config import Config
from dcmd.formats.interface import Content
from dcmd.learning.engine import TaughtEngine
from dcmd.policy.decision import Situation
from dcmd.policy.effort import (
    ends_study,
    is_borderline,
    is_plainly_turned,
    is_settled,
    may_stay,
    needs_pixels,
    wants_second_glance,
)
from dcmd.process.outcome import Outcome
from dcmd.vision.engines import load_engine
from dcmd.vision.evidence import Evidence, last
from dcmd.vision.fused import FusedEngine
from dcmd.vision.picture import is_flat

LEAST_SIDE = 160
"""No engine gains from a picture whose short side is longer."""
_UNKNOWN = Situation()


@dataclass(frozen=True)
class Sight:
    image: Image
    evidence: Evidence


class _Picture:
    """A preview or the real pixels, with what every look at it needs."""

    def __init__(self, image: Image, is_preview: bool) -> None:
        self.image = _reduced(image)
        self.is_preview = is_preview

    def unless_flat(self, evidence: Evidence) -> Evidence:
        """The models know only photographs, and can be sure and wrong about anything else."""
        if not is_settled(evidence, self.is_preview) and self._is_flat:
            return replace(evidence, has_up=0)
        return evidence

    @cached_property
    def _is_flat(self) -> bool:
        return is_flat(self.image)


class Judge:
    def __init__(self, config: Config) -> None:
        cv2.setNumThreads(1)  # Pictures this small gain nothing; --jobs uses more cores.
        self._config = config
        self._engine = load_engine(config.engine, config.models_dir)
        if isinstance(self._engine, FusedEngine):
            self._engine = TaughtEngine(self._engine, config.state_dir)

    def look(self, content: Content, outcome: Outcome, situation: Situation = _UNKNOWN) -> Sight:
        """A preview can only confirm that a photo stays as it is. A turn takes the real pixels."""
        with outcome.timing("preview"):
            image = content.preview() if self._config.use_previews else None
        glance_may_do = True
        if image is not None:
            preview = _Picture(image, is_preview=True)
            evidence = self._glance(preview, outcome)
            if may_stay(evidence) and not (
                content.facts.protection or is_settled(evidence, is_preview=True)
            ):
                evidence = self._study(preview, outcome)
            if content.facts.protection or not needs_pixels(evidence, situation):
                outcome.route = "preview"
                return Sight(preview.image, evidence)
            glance_may_do = is_plainly_turned(evidence)
        outcome.route = "pixels"
        with outcome.timing("decode"):
            image = content.pixels(LEAST_SIDE, self._config.decode_memory_mb)
            pixels = _Picture(image, is_preview=False)
        return Sight(pixels.image, self._look_at_pixels(pixels, glance_may_do, outcome))

    def _look_at_pixels(self, pixels: _Picture, glance_may_do: bool, outcome: Outcome) -> Evidence:
        if glance_may_do:
            evidence = self._glance(pixels, outcome)
            is_proven = evidence.views_agree and is_plainly_turned(evidence)
            if is_proven or is_settled(evidence, is_preview=False):
                return evidence
        evidence = self._study(pixels, outcome)
        if is_borderline(evidence):
            with outcome.timing("study"):
                mirrored = last(self._engine.studies(pixels.image[:, ::-1].copy()))
            return evidence.with_mirror_image(mirrored)
        return evidence

    def _glance(self, picture: _Picture, outcome: Outcome) -> Evidence:
        with outcome.timing("glance"):
            glances = map(picture.unless_flat, self._engine.glances(picture.image))
            first = next(glances)
            if is_plainly_turned(first) and not picture.is_preview:
                return last([first, *glances])
            return next(glances, first) if wants_second_glance(first, picture.is_preview) else first

    def _study(self, picture: _Picture, outcome: Outcome) -> Evidence:
        with outcome.timing("study"):
            for evidence in self._engine.studies(picture.image):
                if ends_study(evidence):
                    break
            return picture.unless_flat(evidence)


def _reduced(image: Image) -> Image:
    """Shrinking by a whole factor is quick, and spares each later step most of its work."""
    if (factor := min(image.shape[:2]) // LEAST_SIDE) <= 1:
        return image
    height, width = (side // factor for side in image.shape[:2])
    whole = image[: height * factor, : width * factor]
    return np.asarray(cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA), np.uint8)

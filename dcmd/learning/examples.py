"""Small copies of corrected photos. They keep pixels, so they serve any later network too."""

from typing import cast

import cv2
import numpy as np

from dcmd.base.images import Image
from dcmd.catalogue.records import Example
from dcmd.config import Config
from dcmd.formats.interface import Content

_SHORT_SIDE = 160


def make_example(
    content: Content,
    config: Config,
    is_upright: bool,
    category: str | None,
    may_decode: bool = True,
) -> Example:
    """From the preview if there is one, so that a turn by hand need not read the whole file."""
    image = content.preview() if config.use_previews else None
    if image is None and may_decode:
        image = content.pixels(_SHORT_SIDE, config.decode_memory_mb)
    jpeg = b"" if image is None else _small_jpeg(image)
    return Example(
        picture_hash=content.picture_hash, image=jpeg, is_upright=is_upright, category=category
    )


def _small_jpeg(image: Image) -> bytes:
    scale = min(1, _SHORT_SIDE / min(image.shape[:2]))
    size = [min(round(side * scale), 3 * _SHORT_SIDE) for side in image.shape[1::-1]]
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()


def image_of(example: Example) -> Image:
    return cast(Image, cv2.imdecode(np.frombuffer(example.image, np.uint8), cv2.IMREAD_COLOR))

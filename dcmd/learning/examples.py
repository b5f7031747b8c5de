"""Small copies of corrected photos. They keep pixels, so they serve any later network too."""

from typing import BinaryIO, cast

import cv2
import numpy as np

from dcmd.config import Config
from dcmd.jpeg.pixels import read_pixels
from dcmd.photofile import Content
from dcmd.storage.records import Example
from dcmd.vision.evidence import Image

_SHORT_SIDE = 160


def make_example(file: BinaryIO, config: Config, is_upright: bool, category: str | None) -> Example:
    content = Content.read(file)
    image = read_pixels(file, content.header, _SHORT_SIDE, config.decode_memory_mb)
    scale = min(1, _SHORT_SIDE / min(image.shape[:2]))
    size = [min(round(side * scale), 3 * _SHORT_SIDE) for side in image.shape[1::-1]]
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    jpeg = cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 90))[1].tobytes()
    return Example(picture=content.picture, image=jpeg, is_upright=is_upright, category=category)


def image_of(example: Example) -> Image:
    return cast(Image, cv2.imdecode(np.frombuffer(example.image, np.uint8), cv2.IMREAD_COLOR))

"""The same sideways picture in every format, and how other programs show the result."""

import subprocess

import cv2
import numpy as np
from PIL import Image, ImageOps

from dcmd.base.images import TURNS, turned
from dcmd.formats.sidecar import Sidecar
from tests.formats.checks import bgr, tags_of
from tests.formats.heif.make import GAIN_MAP, exif_block, heic
from tests.formats.jpeg.judge import words
from tests.formats.jpeg.make import camera_jpeg, picture
from tests.formats.png.make import png
from tests.formats.raw.make import MAKERS as RAW_MAKERS
from tests.formats.tiff.make import scan

MAKERS = {
    **dict.fromkeys(["jpg", "jpe", "jfif", "mpo"], camera_jpeg),
    "heic": lambda image, **options: heic(
        image, tile=128, thumbnail=True, maps=[GAIN_MAP], exif=exif_block(1), **options
    ),
    "tif": lambda image, **options: scan(image, bits=16, **options),
    "png": png,
    **RAW_MAKERS,
}


def shoot(path, needs=90, seed=0, **options):
    """Write a wide photo whose bright sky is on top after a clockwise turn by `needs`."""
    upright = picture(*((240, 320) if needs % 180 else (320, 240)), seed) // 2
    upright[:40] = 255
    image = np.ascontiguousarray(turned(upright, -needs))
    path.write_bytes(MAKERS[path.suffix[1:].lower()](image, **options))
    return path


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def said_by(sidecar):
    content = Sidecar(sidecar.read_bytes())
    return content.orientation, content.keywords


def turn_needed(image):
    return max(TURNS, key=lambda turn: turned(image, turn)[:20].mean())


def in_pillow(path):
    with Image.open(path) as image:
        return bgr(ImageOps.exif_transpose(image))


def in_libheif(path, scratch):
    subprocess.run(["heif-convert", path, scratch / "out.png"], capture_output=True, check=True)
    return cv2.imread(str(scratch / "out.png"), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)


def in_darktable(path, scratch):
    """The exported picture, and its keywords."""
    out = scratch / f"{path.name}.jpg"
    folders = ["--configdir", scratch / "config", "--cachedir", scratch / "cache"]
    command = ["darktable-cli", path, out, "--core", "--disable-opencl", *folders]
    subprocess.run(command, capture_output=True, check=True)
    return cv2.imread(str(out)), words(tags_of(out), "XMP-dc:Subject")

"""Build TIFF files as scanners and editors write them.

scan(picture(), bits=16, orientation=6, compression="zlib", pages=[(thumbnail, REDUCED)])
"""

import io

import numpy as np
import tifffile
from PIL import Image

PAGE, REDUCED = 0, 1


def samples(image, bits=8):
    """RGB or grey samples of a BGR or grey image."""
    image = image[..., ::-1] if image.ndim == 3 else image
    return image.astype(np.uint16) * 257 if bits == 16 else image


def scan(image, bits=8, orientation=None, xmp=None, tags=(), pages=(), file=None, **options):
    """`pages` are further (image, subfile type). `file` and `options` go to tifffile."""
    data, output = samples(image, bits), io.BytesIO()
    tags = [*tags, *[(274, "H", 1, orientation)] * bool(orientation)]
    packet = [(700, "B", len(xmp), xmp)] if xmp else []
    if options.get("planarconfig") == "separate":
        data = np.moveaxis(data, 2, 0)
    options.setdefault("photometric", "rgb" if image.ndim == 3 else "minisblack")
    with tifffile.TiffWriter(output, **file or {}) as writer:
        writer.write(data, extratags=tags + packet, metadata=None, **options)
        for page, kind in pages:
            writer.write(samples(page, bits), subfiletype=kind, extratags=tags, metadata=None)
    return output.getvalue()


def saved_by_pillow(image, mode="RGB", **options):
    output = io.BytesIO()
    Image.fromarray(samples(image)).convert(mode).save(output, "TIFF", **options)
    return output.getvalue()

"""How wide a picture's sharpest edges are, in the direction in which they are widest."""

import cv2
import numpy as np

from dcmd.vision.evidence import Image

WORKING_PIXELS = 500_000


def edge_width(image: Image) -> float | None:
    scale = min(1.0, (WORKING_PIXELS / (image.shape[0] * image.shape[1])) ** 0.5)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    widths = []
    for rows in (grey, np.ascontiguousarray(grey.T)):
        step = cv2.morphologyEx(rows, cv2.MORPH_GRADIENT, np.ones((1, 2), np.uint8))
        rise = cv2.morphologyEx(rows, cv2.MORPH_GRADIENT, np.ones((1, 15), np.uint8))
        edges = (rise >= 40) & (step > 0)
        if edges.sum() > 200:
            widths.append(float(np.percentile(rise[edges] / step[edges], 1)))
    return max(widths, default=None)

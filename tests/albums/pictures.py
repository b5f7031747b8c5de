import cv2
import numpy as np


def shapes(seed=0, size=(400, 300)):
    """Discs of many colours, with sharp edges in every direction."""
    rng = np.random.default_rng(seed)
    image = np.full((size[1], size[0], 3), 110, np.uint8)
    for _ in range(40):
        centre, colour = rng.integers(0, size).tolist(), rng.integers(0, 256, 3).tolist()
        cv2.circle(image, centre, int(size[0] * rng.uniform(0.03, 0.15)), colour, -1, cv2.LINE_AA)
    return image


def soft(image, sigma=3):
    return cv2.GaussianBlur(image, (0, 0), sigma)


def plain(*colours):
    """Bands of equal height. Colours are RGB, as people write them."""
    bands = np.array(colours, np.uint8)[:, None, ::-1]
    return cv2.resize(bands, (64, 64), interpolation=cv2.INTER_NEAREST)


def scene_vector(seed, near=0, spread=7):
    """Those of one seed have a cosine of about 0.95, as retakes do, or 0.85 at a spread of 12."""
    noise = np.random.default_rng((seed, near, 1)).normal(0, spread, 128)
    vector = np.random.default_rng(seed).normal(0, 30, 128) + noise
    return vector.clip(-127, 127).astype(np.int8).tobytes()

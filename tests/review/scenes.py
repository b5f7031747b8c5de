import cv2

from tests.formats.jpeg import make


def pebbles(blur=0):
    """A bright sky above hard edges in every direction."""
    image = cv2.resize(make.picture(24, 18), (960, 720), interpolation=cv2.INTER_NEAREST) // 2
    image[:120] = 250
    for x in range(20, 960, 80):
        cv2.circle(image, (x, 200 + x // 2), 30, (255, 255, 255), -1)
    return cv2.GaussianBlur(image, (0, 0), blur) if blur else image

"""Recognise 360-degree photos. Viewers level them by their pose, so a turn would count twice."""

import re
from collections.abc import Iterable

from dcmd.formats.metadata.xmp import Packet

SPHERE = "it is a 360-degree photo, whose pose says which way is up"

_PANORAMA_SPACE = b"ns.google.com/photos/1.0/panorama"
_PROPERTY = re.compile(
    rb":(ProjectionType|Pose(?:Roll|Pitch)Degrees|(?:FullPano|CroppedAreaImage)WidthPixels)"
    rb"""\s*(?:=\s*["']|>)\s*([\w.+-]{1,20})"""
)
# These also save unstitched pairs of fisheye pictures, with the pose in a maker's own tags.
_CAMERAS = re.compile(
    r"theta|insta360|arashi vision|gopro (max|fusion)|sm-(c200|r210)|keymission 360|lg-r105"
    r"|kandao|qoocam|madv|osmo 360|virb ?360|pixpro.*360",
    re.IGNORECASE,
)


def is_sphere(packets: Iterable[Packet], camera: str, width: int, height: int) -> bool:
    is_from_360_camera = width == 2 * height and bool(_CAMERAS.search(camera))
    return is_from_360_camera or any(map(declares_sphere, packets))


def declares_sphere(packet: Packet) -> bool:
    found = dict(_PROPERTY.findall(packet.data)) if _PANORAMA_SPACE in packet.data else {}
    has_pose = b"PoseRollDegrees" in found or b"PosePitchDegrees" in found
    full = found.get(b"FullPanoWidthPixels", b"")
    covered = found.get(b"CroppedAreaImageWidthPixels", b"")
    is_partial = full.isdigit() and covered.isdigit() and int(covered) < 0.9 * int(full)
    return has_pose or (b"ProjectionType" in found and not is_partial)

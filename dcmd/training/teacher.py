"""DINOv2 as a teacher: it describes photos, and labels those that have no label."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModel

from dcmd.base.images import Floats
from dcmd.training.photos import Photo

TEACHER = "facebook/dinov2-small"
_PHOTOS_PER_CHECKPOINT = 256


def worth_describing(photo: Photo) -> bool:
    """Sources that come with labels are narrow, so a third of each teaches as much as all."""
    name = f"{photo.source}/{photo.path.name}".encode(errors="surrogateescape")
    return photo.labelled_by != "source" or zlib.crc32(name) % 3 == 0


def describe(photos: Sequence[Photo], work: Path) -> Floats:
    """Return the teacher's class token and mean patch token for each photo. Resumable."""
    model = AutoModel.from_pretrained(TEACHER).eval()
    parts = []
    for start in tqdm(range(0, len(photos), _PHOTOS_PER_CHECKPOINT), "teacher", disable=None):
        saved = work / f"teacher-{start:06}.npy"
        if not saved.exists():
            chunk = photos[start : start + _PHOTOS_PER_CHECKPOINT]
            np.save(work / "unfinished.npy", _describe_by_shape(model, chunk))
            (work / "unfinished.npy").replace(saved)
        parts.append(np.load(saved))
    return np.concatenate(parts)


@torch.inference_mode()
def _describe_by_shape(model: torch.nn.Module, photos: Sequence[Photo]) -> Floats:
    images = [photo.load() for photo in photos]
    described = np.zeros((len(images), 768), np.float32)
    is_tall = np.array([image.shape[0] > image.shape[1] for image in images])
    for size, members in (((126, 154), is_tall), ((154, 126), ~is_tall)):
        indices = np.flatnonzero(members)
        for start in range(0, len(indices), 8):
            batch = indices[start : start + 8]
            small = [cv2.resize(images[i], size, interpolation=cv2.INTER_AREA) for i in batch]
            rgb = torch.from_numpy(np.stack(small)).flip(3) / 255
            rgb = (rgb - torch.tensor((0.485, 0.456, 0.406))) / torch.tensor((0.229, 0.224, 0.225))
            tokens = model(rgb.permute(0, 3, 1, 2)).last_hidden_state
            described[batch] = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).numpy()
    return described

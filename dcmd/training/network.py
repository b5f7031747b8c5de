"""Train the default engine from start to end: teacher, network, then calibration."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from dcmd.base.errors import DcmdError
from dcmd.training import fusion, targets, teacher
from dcmd.training.finetune import Schedule, finetune
from dcmd.training.photos import Photo
from dcmd.training.student import Student
from dcmd.vision import network


def train_network(
    fit: Sequence[Photo],
    validation: Sequence[Photo],
    models_dir: Path,
    work: Path,
    seed: int,
    steps: int | None = None,
) -> None:
    """The boosted models must be in `models_dir`. A second call resumes from `work`."""
    schedule = Schedule().scaled_to(steps) if steps else Schedule()
    _claim(work, f"{seed} {schedule} {[(os.fsencode(p.path.name), p.categories) for p in fit]}")

    def teach() -> targets.Targets:
        chosen = [teacher.worth_describing(photo) for photo in fit]
        described = teacher.describe(list(filter(teacher.worth_describing, fit)), work)
        descriptions = np.zeros((len(fit), described.shape[1]), np.float32)
        descriptions[chosen] = described
        return targets.with_teacher(fit, descriptions)

    torch.manual_seed(seed)
    student = Student()
    finetune(student, fit, teach, schedule, work / "student.pt", seed)
    student.export(models_dir / network.FILE)
    fusion.calibrate(fusion.look_at(validation, models_dir, seed), models_dir, seed)


def _claim(work: Path, recipe: str) -> None:
    """Refuse to resume from the checkpoints of a different run."""
    work.mkdir(parents=True, exist_ok=True)
    marker, digest = work / "network-run", hashlib.sha256(recipe.encode()).hexdigest()
    if marker.exists() and marker.read_text() != digest:
        raise DcmdError(
            f"{work} holds a run with other photos, seed or steps: choose another --work"
        )
    marker.write_text(digest)

import shutil

import cv2
import numpy as np
import pytest

from dcmd import SHIPPED
from dcmd.base.images import TURNS, turned
from dcmd.training import augment
from dcmd.training.photos import read_photos
from dcmd.vision.evidence import CATEGORIES, last
from tests.formats.jpeg.make import picture

NEEDS_TORCH = 'needs PyTorch: pip install ".[network]"'


@pytest.fixture
def photos(tmp_path):
    for number in range(20):
        folder = tmp_path / "photos" / CATEGORIES[number % len(CATEGORIES)]
        folder.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{number}.png"), picture(96, 72, number))
    return read_photos(tmp_path / "photos")


@pytest.mark.parametrize("needs", TURNS)
def test_a_training_view_needs_the_turn_that_it_is_labelled_with(needs):
    sky = np.linspace(255, 0, 120).astype(np.uint8)[:, None, None] * np.ones((160, 3), np.uint8)
    for seed in range(40):
        upright = turned(augment.view(sky, needs, 64, np.random.default_rng(seed)), needs)
        assert upright[:32].mean() > upright[32:].mean()


def test_a_resumed_run_is_the_same_run(photos, tmp_path, monkeypatch):
    pytest.importorskip("timm", reason=NEEDS_TORCH)
    import torch

    from dcmd.training import finetune, student, targets

    monkeypatch.setattr(finetune, "BATCH", 4)
    monkeypatch.setattr(finetune, "_STEPS_PER_CHECKPOINT", 1)

    def train(checkpoint, teach):
        torch.manual_seed(0)
        model = student.Student(pretrained=False)
        finetune.finetune(
            model, photos, teach, finetune.Schedule(1, 1, 1), tmp_path / checkpoint, 0
        )
        return model.heads.weight

    def interrupted():
        raise KeyboardInterrupt

    straight = train("straight.pt", lambda: targets.from_labels(photos))
    with pytest.raises(KeyboardInterrupt):
        train("resumed.pt", interrupted)
    assert torch.equal(train("resumed.pt", lambda: targets.from_labels(photos)), straight)


def test_training_writes_models_that_the_engine_runs(photos, tmp_path, monkeypatch):
    """Downloads the pretrained backbone and the teacher."""
    pytest.importorskip("transformers", reason=NEEDS_TORCH)
    from dcmd.base.errors import DcmdError
    from dcmd.learning.reference import load_reference
    from dcmd.training import finetune
    from dcmd.training.network import train_network
    from dcmd.vision.fused import FusedEngine

    monkeypatch.setattr(finetune, "BATCH", 4)
    models = tmp_path / "models"
    models.mkdir()
    shutil.copy(SHIPPED / "models/boost.npz", models)
    train_network(photos, photos[::3], models, tmp_path / "work", seed=0, steps=8)
    assert last(FusedEngine(models).looks(picture())).turns.sum() == pytest.approx(1)
    assert len(load_reference(models).embeddings) == 7
    with pytest.raises(DcmdError, match="other photos, seed or steps"):
        train_network(photos, photos[::3], models, tmp_path / "work", seed=1, steps=8)

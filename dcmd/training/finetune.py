"""Fine-tune the network. Every step is seeded by its number, so a resumed run is the same run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from dcmd.base.images import TURNS, Floats
from dcmd.training import augment
from dcmd.training.photos import Photo
from dcmd.training.student import Student
from dcmd.training.targets import Targets, from_labels
from dcmd.vision.evidence import CATEGORIES, OTHER

BATCH = 48
_LEARNING_RATE = 6e-4
_WARM_UP_STEPS = 100
_STEPS_PER_CHECKPOINT = 100
_MADE_WITHOUT_UP = 0.02
_WRONGLY_TURNED = 0.004  # The share of training photos that are not upright after all.


@dataclass(frozen=True)
class Schedule:
    """Steps in each phase. Small views come first because they are cheap."""

    labels_only: int = 2400
    taught: int = 3600
    large: int = 4500

    @property
    def steps(self) -> int:
        return self.labels_only + self.taught + self.large

    def scaled_to(self, steps: int) -> "Schedule":
        labels_only, large = (
            phase * steps // self.steps for phase in (self.labels_only, self.large)
        )
        return Schedule(labels_only, steps - labels_only - large, large)

    def side(self, step: int) -> int:
        if step < self.labels_only:
            return 112
        return 160 if step >= self.labels_only + self.taught and step % 3 else 128

    def rate(self, step: int) -> float:
        warm_up, decay = (
            (step + 1) / _WARM_UP_STEPS,
            (self.steps - step) / (self.taught + self.large),
        )
        return _LEARNING_RATE * min(1, warm_up, decay)


def finetune(
    student: Student,
    photos: Sequence[Photo],
    teach: Callable[[], Targets],
    schedule: Schedule,
    checkpoint: Path,
    seed: int,
) -> None:
    """Train `student` in place, carrying on from `checkpoint` where it exists."""
    torch.set_flush_denormal(True)
    student.to(memory_format=torch.channels_last).train()
    tuned = [weights for weights in student.parameters() if weights.requires_grad]
    optimiser = torch.optim.AdamW(tuned, weight_decay=0.02, fused=True)
    first, difficulty = 0, np.full(len(photos), 0.5, np.float32)
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        student.load_state_dict(saved["student"])
        optimiser.load_state_dict(saved["optimiser"])
        first, difficulty = saved["step"], saved["difficulty"].numpy()

    load, labelled, taught = cache(Photo.load), from_labels(photos), cache(teach)
    steps = range(first, schedule.steps)
    for step in tqdm(steps, "network", total=schedule.steps, initial=first, disable=None):
        rng = np.random.default_rng((seed, step))
        torch.manual_seed(int(rng.integers(2**62)))
        targets = labelled if step < schedule.labels_only else taught()
        chosen = rng.choice(len(photos), BATCH, p=_chances(targets, difficulty))
        batch = Targets(targets.categories[chosen], targets.has_up[chosen], targets.scenes[chosen])
        turns = rng.integers(len(TURNS), size=BATCH)
        made_up = rng.random(BATCH) < _MADE_WITHOUT_UP
        batch.categories[made_up] = np.array(CATEGORIES) == OTHER
        batch.has_up[made_up] = batch.scenes[made_up] = 0
        views = []
        for index, turn, is_made_up in zip(chosen, turns, made_up, strict=True):
            image = load(photos[index])
            image = augment.without_up(image, rng) if is_made_up else image
            views.append(augment.view(image, TURNS[turn], schedule.side(step), rng))

        heads, _ = student(torch.from_numpy(np.stack(views)).flip(3).permute(0, 3, 1, 2).float())
        loss, missed = _loss(heads.split(student.head_sizes, 1), torch.from_numpy(turns), batch)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(tuned, 5)
        optimiser.param_groups[0]["lr"] = schedule.rate(step)
        optimiser.step()
        real = chosen[~made_up]
        difficulty[real] = 0.6 * difficulty[real] + 0.4 * missed[~made_up]

        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == schedule.steps:
            state = {
                "step": step + 1,
                "student": student.state_dict(),
                "optimiser": optimiser.state_dict(),
                "difficulty": torch.from_numpy(difficulty),
            }
            torch.save(state, checkpoint.with_suffix(".unfinished"))
            checkpoint.with_suffix(".unfinished").replace(checkpoint)


def _chances(targets: Targets, difficulty: Floats) -> Floats:
    """Favour photos that the network still gets wrong, and those of rare categories."""
    counts = targets.categories.sum(axis=0).clip(1)
    rarity = targets.categories @ (counts.mean() / counts) ** 0.3
    chances = (0.15 + difficulty.clip(max=0.6)) * np.where(rarity > 0, rarity, 1)
    return np.asarray(chances / chances.sum())


def _loss(heads: Sequence[Tensor], turns: Tensor, targets: Targets) -> tuple[Tensor, Floats]:
    """Return the loss, and how far off each answer was, from 0 to about 1."""
    turn_scores, category_scores, up_score, scene = heads
    categories, has_up, scenes = map(
        torch.from_numpy, (targets.categories, targets.has_up, targets.scenes)
    )
    right = turn_scores.softmax(1).gather(1, turns[:, None])[:, 0]
    even = -turn_scores.log_softmax(1).mean(1)
    turn_loss = has_up * -torch.log(right + _WRONGLY_TURNED) + (1 - has_up) * even
    category_loss = -(categories * category_scores.log_softmax(1)).sum(1)
    up_loss = functional.binary_cross_entropy_with_logits(up_score[:, 0], has_up, reduction="none")
    scene_loss = -functional.cosine_similarity(scene, scenes)
    loss = turn_loss + 0.7 * category_loss + 0.5 * up_loss + 2 * scene_loss
    category_miss = (categories - category_scores.softmax(1)).clamp(min=0).sum(1)
    return loss.mean(), (has_up * (1 - right) + 0.4 * category_miss).detach().numpy()

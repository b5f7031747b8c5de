import numpy as np

from dcmd.training.classic.adaboost import Booster
from dcmd.vision.classic.boost import COMPARISON, BoostedModel
from dcmd.vision.classic.moments import FEATURES, REGIONS


def noise_with_a_bright_top(count, rng):
    ranks = rng.integers(200, size=(count, FEATURES // len(REGIONS), len(REGIONS)), dtype=np.uint8)
    ranks[:, :3, [bottom <= 20 for _, bottom, _, _ in REGIONS]] += 55
    return ranks.reshape(count, FEATURES)


def test_boosting_finds_a_weak_pattern_and_the_engine_votes_as_it_did():
    rng = np.random.default_rng(0)
    ranks = noise_with_a_bright_top(400, rng)
    booster = Booster(ranks, 4000, 60, np.zeros(0, COMPARISON), rng)
    margins = np.zeros((3, 400), np.float32)
    rounds = [booster.boost(margins, np.ones(400, np.float32)) for _ in range(12)]
    model = BoostedModel(np.concatenate(rounds), np.zeros(0, np.uint8))

    assert 52 < len(model.features) <= 60
    votes = np.array([model.vote(row) for row in ranks])
    np.testing.assert_allclose((votes[:, :1] - votes[:, 1:]).T, margins, atol=1e-3)
    unseen = [model.vote(row).argmax() == 0 for row in noise_with_a_bright_top(200, rng)]
    assert np.mean(unseen) > 0.9

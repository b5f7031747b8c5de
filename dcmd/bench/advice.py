"""Which settings would bring the slow photos of a profile nearer to the budget."""

from collections.abc import Iterator, Sequence

from dcmd.bench.profiling import Measurement
from dcmd.config import Config

_WORTH_NAMING = 0.2
"""The share of the slow photos' time that a cause must have."""


def advise(measurements: Sequence[Measurement], config: Config, budget_ms: float) -> list[str]:
    """One sentence for each large cause, the largest first."""
    slow = [m for m in measurements if m.cost.ms > budget_ms]
    total = sum(m.cost.ms for m in slow)
    return [
        f"{ms / total:.0%} of the slow photos' time went to {cause}."
        for ms, cause in sorted(_causes(slow, config), reverse=True)
        if ms > _WORTH_NAMING * total
    ]


def _causes(slow: Sequence[Measurement], config: Config) -> Iterator[tuple[float, str]]:
    def time_in(*stages: str, among: Sequence[Measurement] = slow) -> float:
        return sum(m.outcome.stages.get(stage, 0) for m in among for stage in stages)

    copying = time_in("write", among=[m for m in slow if m.is_rewritten])
    if config.rotate == "pixels":
        yield copying, "rewriting them: `rotate: tag` turns a photo without a copy"
    else:
        yield copying, "rewriting them for want of room: `write: sidecar` copies no photo"
    yield (
        time_in("write") - copying,
        "small writes and their syncs: `keywords: false` writes only to photos that need a turn",
    )
    if config.use_previews:
        remedy = "no setting spares that for a photo that needs a turn or has no preview"
    else:
        remedy = "`use_previews: true` spares that for most photos"
    yield time_in("decode"), f"reading and decoding whole pictures: {remedy}"
    is_small = config.engine in ("auto", "boost", "bayes")
    remedy = "no setting makes that quicker" if is_small else "`engine: auto` is quicker"
    yield time_in("glance", "study"), f"running the models: {remedy}"
    yield (
        time_in("lookup", "header", "preview"),
        "reading headers and the catalogue: a quicker disk for `state_dir` may help",
    )

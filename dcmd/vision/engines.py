"""The engines by name."""

from collections.abc import Callable
from pathlib import Path

from dcmd.vision.classic.bayes import BayesEngine
from dcmd.vision.classic.boost import BoostEngine
from dcmd.vision.evidence import Engine
from dcmd.vision.fused import FusedEngine

_ENGINES: dict[str, Callable[[Path], Engine]] = {
    "auto": FusedEngine,
    "boost": BoostEngine,
    "bayes": BayesEngine,
}


def load_engine(name: str, models_dir: Path) -> Engine:
    return _ENGINES[name](models_dir)

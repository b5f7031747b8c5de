"""The engines by name."""

from pathlib import Path

from dcmd.config import EngineName
from dcmd.vision.bayes import BayesEngine
from dcmd.vision.boost import BoostEngine
from dcmd.vision.evidence import Engine
from dcmd.vision.fused import FusedEngine


def load_engine(name: EngineName, models_dir: Path) -> Engine:
    engine: Engine = {"auto": FusedEngine, "boost": BoostEngine, "bayes": BayesEngine}[name](
        models_dir
    )
    return engine

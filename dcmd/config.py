"""Settings. Each is declared here once, and explained in etc/dcmd.yaml."""

import os
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import yaml

from dcmd import SHIPPED
from dcmd.errors import DcmdError

DEFAULT_FILE = Path("/etc/dcmd.yaml")

EngineName = Literal["auto", "boost", "bayes"]
Caution = Literal["low", "normal", "high", "always-ask"]


def default_state_dir() -> Path:
    if os.geteuid() == 0:
        return Path("/var/lib/dcmd")
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "dcmd"


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    state_dir: Path = msgspec.field(default_factory=default_state_dir)
    models_dir: Path = SHIPPED / "models"
    engine: EngineName = "auto"
    caution: Caution = "normal"
    keywords: bool = True
    rotate: Literal["tag", "pixels"] = "tag"
    use_previews: bool = True
    decode_memory_mb: Annotated[int, msgspec.Meta(ge=8)] = 64


def load_config(path: Path | None) -> Config:
    if path is None and not DEFAULT_FILE.exists():
        return Config()
    path = path or DEFAULT_FILE
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
        return msgspec.convert(settings, Config, dec_hook=lambda _, text: Path(text).expanduser())
    except (OSError, yaml.YAMLError, msgspec.ValidationError) as error:
        raise DcmdError(f"{path}: {error}") from error

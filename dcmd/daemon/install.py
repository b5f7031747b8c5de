"""Puts the units, the udev rule and the default config in place, and takes them away again."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from dcmd import SHIPPED
from dcmd.base.errors import DcmdError
from dcmd.base.memory import BASE_MB
from dcmd.config import DEFAULT_FILE, Config
from dcmd.disk.ram import is_in_ram
from dcmd.disk.state import make_state_dir, ram_warning

# Not under /etc, which leaves that to the user's overrides and masks.
_UNITS = Path("/usr/local/lib/systemd/system")
_TARGETS = {
    "dcmd.service": _UNITS,
    "dcmd-review.service": _UNITS,
    "dcmd-mount@.service": _UNITS,
    "dcmd-lease.socket": _UNITS,
    "dcmd-lease@.service": _UNITS,
    "dcmd-camera.socket": _UNITS,
    "dcmd-camera@.service": _UNITS,
    "99-dcmd.rules": Path("/usr/local/lib/udev/rules.d"),
}
_PROGRAM = r"/usr/local/bin/dcmd (\w+)|/opt/dcmd/bin/python"
_ENABLED = ("dcmd.service", "dcmd-review.service", "dcmd-lease.socket", "dcmd-camera.socket")


def install(config: Config, options: list[str]) -> None:
    """Install or upgrade, and start the service. Its commands get `options`, such as --config."""
    if is_in_ram(config.state_dir):
        raise DcmdError(ram_warning(config.state_dir))
    _check_system()
    if not importlib.util.find_spec("systemd"):
        raise DcmdError(
            "the service needs systemd-python: install with tools/install.sh, or install "
            "dcmd[systemd], which needs a C compiler, pkg-config and libsystemd-dev"
        )
    os.umask(0o022)
    if not os.path.lexists(DEFAULT_FILE):
        shutil.copyfile(SHIPPED / "etc/dcmd.yaml", DEFAULT_FILE)
    make_state_dir(config.state_dir)
    for path, text in files(config, options).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(text))
    _run("systemctl", "daemon-reload")
    _run("udevadm", "control", "--reload")
    _run("udevadm", "trigger", "--action=add", "--subsystem-match=block")  # Cards that are in.
    _run("systemctl", "enable", "dcmd.service", "dcmd-lease.socket")
    os.sync()  # A board is switched off by pulling its plug.
    _run("systemctl", "restart", "dcmd.service")
    _run("systemctl", "try-restart", "dcmd-review.service")


def uninstall(config: Config) -> None:
    _check_system()
    for unit in _ENABLED:
        if (_UNITS / unit).exists():
            _run("systemctl", "disable", "--now", unit)
    _run("systemctl", "stop", "dcmd-mount@*.service")
    for path in files(config, []):
        path.unlink(missing_ok=True)
        if path.parent.name.startswith("dcmd"):
            with suppress(OSError):
                path.parent.rmdir()
    _run("systemctl", "daemon-reload")
    _run("udevadm", "control", "--reload")


def files(config: Config, options: list[str]) -> dict[Path, str]:
    """Return what an installation consists of, apart from the config."""

    def command(match: re.Match[str]) -> str:
        words = [sys.executable, *(["-m", "dcmd", match[1], *options] if match[1] else [])]
        return " ".join(_quoted(word.replace("$", "$$")) for word in words)

    contents = {}
    for name, folder in _TARGETS.items():
        text = (SHIPPED / "systemd" / name).read_text()
        contents[folder / name] = re.sub(_PROGRAM, command, text)
    drop_in = "# Written by `dcmd install`, from dcmd's settings.\n[Service]\n"
    # Outside the sandbox, which can be opened only to a folder that exists.
    state_dir = _quoted(str(config.state_dir).replace("$", "$$"))
    drop_in += f"ExecStartPre=+/bin/mkdir --parents --mode=700 {state_dir}\n"
    backup = filter(None, [config.importing.folder])
    for folder in (config.state_dir, *config.cards.roots, *config.folders, *backup):
        drop_in += f"ReadWritePaths={_quoted(f'-{os.path.realpath(folder)}')}\n"
    memory = f"MemoryMax={BASE_MB + config.decode_memory_mb}M\n"
    contents[_UNITS / "dcmd.service.d/settings.conf"] = drop_in + memory
    contents[_UNITS / "dcmd-review.service.d/settings.conf"] = drop_in
    return contents


def _quoted(word: str) -> str:
    """See "Quoting" in systemd.syntax(7), and "Specifiers" in systemd.unit(5)."""
    if not word.isprintable():
        raise DcmdError(f"a systemd unit cannot name {word!r}")
    if re.fullmatch(r"[\w./-]+", word):
        return word
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") + '"'


def _check_system() -> None:
    if os.geteuid() != 0:
        raise DcmdError("this needs root: run it with sudo")
    if not Path("/run/systemd/system").is_dir():
        raise DcmdError("this machine is not running systemd; run `dcmd serve` by other means")


def _run(*command: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise DcmdError(f"`{' '.join(command)}` failed: {result.stderr.strip()}")

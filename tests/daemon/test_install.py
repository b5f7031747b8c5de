from pathlib import Path

import pytest

from dcmd.base.errors import DcmdError
from dcmd.config import Config
from dcmd.daemon import install
from dcmd.daemon.mounter import __main__ as mounter

UNITS = Path(__file__).parents[2] / "systemd"


def test_the_services_follow_the_settings():
    config = Config(folders=(Path('/srv/100% "best" $hots'),), decode_memory_mb=100)
    texts = install.drop_ins(config, [], UNITS)
    folder = 'ReadWritePaths="-/srv/100%% \\"best\\" $hots"\n'
    assert texts["dcmd.service"].endswith(f"{folder}MemoryMax=220M\n")
    assert texts["dcmd-review.service"].endswith(folder)
    assert texts.keys() == {"dcmd.service", "dcmd-review.service", "dcmd-mount@.service"}
    assert texts["dcmd-mount@.service"].splitlines()[1:] == ["[Service]"]


def test_the_mounter_gets_the_daemons_settings_and_no_sandbox(tmp_path, monkeypatch):
    options = ["--config", "/srv/a.yaml", "--state-dir", "/srv/state"]
    *lines, start = install.drop_ins(Config(), options, UNITS)["dcmd-mount@.service"].splitlines()
    assert lines[1:] == ["[Service]", "ExecStart=", "ExecReload="]
    started = []
    monkeypatch.setattr(mounter, "start", lambda *arguments: started.append(arguments))
    monkeypatch.setattr(mounter, "RUN_DIR", tmp_path)
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    for words in start.split()[2:], ["dcmd.daemon.mounter", "start", "sda1"]:
        monkeypatch.setattr("sys.argv", words)
        mounter.main()
    assert started == [("%I", Path("/srv/a.yaml")), ("sda1", None)]


def test_options_reach_every_command_of_a_service():
    text = install.drop_ins(Config(), ["--config", "/a $b"], UNITS)["dcmd.service"]
    assert text.splitlines()[-6:] == [
        "ExecStart=",
        "ExecReload=",
        'ExecStart=/usr/bin/dcmd serve --config "/a $$b"',
        'ExecReload=/usr/bin/dcmd serve --config "/a $$b" --check',
        'ExecReload=/bin/sh -c "kill -HUP $MAINPID"',
        "ExecReload=+/bin/systemctl --no-block try-restart dcmd-review.service",
    ]


def test_the_units_own_memory_limit_fits_the_default_settings():
    limit = install.drop_ins(Config(), [], UNITS)["dcmd.service"].splitlines()[-1]
    assert limit.startswith("MemoryMax=")
    assert limit in (UNITS / "dcmd.service").read_text().splitlines()


def test_without_the_package_it_says_where_the_service_comes_from(tmp_path, monkeypatch):
    monkeypatch.setattr(install, "_UNITS", tmp_path)
    with pytest.raises(DcmdError, match="comes with the Debian package"):
        install.install(Config(state_dir=UNITS / "state"), [])

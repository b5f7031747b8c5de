from click.testing import CliRunner

from dcmd.base import memory
from dcmd.cli.learn import command


def test_learning_is_refused_where_memory_is_short_but_a_reset_is_not(tmp_path, monkeypatch):
    options = ["--config", "/dev/null", "--state-dir", str(tmp_path)]
    assert "Nothing learned" in CliRunner().invoke(command, options).output
    monkeypatch.setattr(memory, "obtainable_mb", lambda: 61)
    refused = CliRunner().invoke(command, options)
    assert refused.exit_code == 1
    assert "61 MB are free" in refused.output
    assert CliRunner().invoke(command, [*options, "--reset"]).exit_code == 0

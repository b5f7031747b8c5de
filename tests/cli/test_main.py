from click.testing import CliRunner

from dcmd.cli.main import main


def test_the_list_of_commands_cuts_no_sentence_short():
    commands = CliRunner().invoke(main, ["--help"]).stdout.partition("Commands:")[2]
    assert "Take dcmd's work back." in commands
    assert "..." not in commands


def test_checking_the_settings_finds_a_mistyped_keyword(tmp_path):
    def check(keywords):
        (file := tmp_path / "dcmd.yaml").write_text(f"state_dir: state\nkeywords: {keywords}")
        return CliRunner().invoke(main, ["serve", "--check", "--config", str(file)])

    assert check("[people]").exit_code == 0
    assert "did you mean people?" in check("[peple]").stderr

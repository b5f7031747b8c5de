"""The `dcmd` command."""

import importlib
import keyword

import click

_COMMANDS = (
    "run",
    "import",
    "turn",
    "accept",
    "undo",
    "forget",
    "serve",
    "status",
    "review",
    "learn",
    "albums",
    "find",
    "install",
    "demo",
    "train",
    "evaluate",
)


class _LazyGroup(click.Group):
    """Imports only the command that runs, so that the daemon never holds the web server."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = cmd_name + "_" * keyword.iskeyword(cmd_name)
        command: click.Command = importlib.import_module(f"dcmd.cli.{module}").command
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dcmd")
def main() -> None:
    """Turn photos upright and tag what they show, in place."""

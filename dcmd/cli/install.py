"""`dcmd install`: set up the systemd service."""

import click

from dcmd.cli.options import with_config
from dcmd.config import DEFAULT_FILE, Config
from dcmd.daemon import install


@click.command()
@with_config
@click.option("--uninstall", is_flag=True, help="Remove the service. Settings and catalogue stay.")
def command(config: Config, uninstall: bool) -> None:
    """Install and start the service, and the rule that mounts cards.

    Run it again after an upgrade, or after adding a folder to the settings.
    """
    given = click.get_current_context().params
    config_file = (given["config_file"] or DEFAULT_FILE).absolute()
    if uninstall:
        install.uninstall(config)
        click.echo(f"Removed the service. {config_file} and {config.state_dir} are still there.")
        return
    options = ["--config", str(config_file)] if given["config_file"] else []
    options += ["--state-dir", str(config.state_dir)] if given["state_dir"] else []
    install.install(config, options)
    click.echo(f"dcmd is running, with the settings in {config_file}.")
    click.echo("Plug in a card, and follow it with `systemctl status dcmd`.")

"""Manual pages and shell completion, made from the commands themselves."""

import datetime
import inspect
import pkgutil
from collections.abc import Iterator

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_COMPLETIONS = {
    "bash-completion/completions/{}": BashComplete,
    "fish/vendor_completions.d/{}.fish": FishComplete,
    "zsh/vendor-completions/_{}": ZshComplete,
}
_ENDING = """\
.SH FILES
.TP
.I /etc/dcmd.yaml
The settings, each with its explanation.
.TP
.I /usr/share/doc/dcmd/README.md
The start of the full manual.
.SH SEE ALSO
.BR {} (1)
"""


def files(program: str, target: str, version: str) -> Iterator[tuple[str, str]]:
    """Yield each path below /usr/share with its text. `target` is "module:command"."""
    command = pkgutil.resolve_name(target)
    variable = f"_{program}_COMPLETE".replace("-", "_").upper()
    for path, shell in _COMPLETIONS.items():
        yield path.format(program), shell(command, {}, program, variable).source()
    for context in _contexts(command, program, None):
        yield f"man/man1/{_page_name(context)}.1.gz", _page(context, version)


def _contexts(
    command: click.Command, name: str, parent: click.Context | None
) -> Iterator[click.Context]:
    context = click.Context(command, parent, name, **command.context_settings)
    yield context
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            if (found := command.get_command(context, child)) and not found.hidden:
                yield from _contexts(found, child, context)


def _page(context: click.Context, version: str) -> str:
    command, name = context.command, _page_name(context)
    lines = [f'.TH {name.upper()} 1 {datetime.date.today()} "dcmd {version}" "User Commands"']
    lines += [".nh", ".ad l", ".SH NAME", _text(f"{name} - {_summary(context)}")]
    lines += [".SH SYNOPSIS", f".B {_text(context.command_path)}"]
    lines += [_text(" ".join(command.collect_usage_pieces(context))), ".SH DESCRIPTION"]
    for paragraph in inspect.cleandoc(command.help or "").partition("\f")[0].split("\n\n"):
        text = _text(paragraph.removeprefix("\b\n"))
        # click's mark for lines that must stay as they are.
        lines += [".PP", *([".nf", text, ".fi"] if paragraph.startswith("\b") else [text])]
    lines.append(".SH OPTIONS")
    for parameter in command.get_params(context):
        if (record := parameter.get_help_record(context)) and record[1]:
            lines += [".TP", rf"\fB{_text(record[0])}\fR", _text(record[1])]
    if children := list(_contexts(command, context.command_path, None))[1:]:
        lines.append(".SH COMMANDS")
        for child in children:
            lines += [".TP", f".BR {_text(_page_name(child))} (1)", _text(_summary(child))]
    return "\n".join(lines) + "\n" + _ENDING.format(r"dcmd\-profile" if name == "dcmd" else "dcmd")


def _page_name(context: click.Context) -> str:
    return context.command_path.replace(" ", "-")


def _summary(context: click.Context) -> str:
    return context.command.get_short_help_str(limit=200).rstrip(".")


def _text(text: str) -> str:
    """See "Character escapes" in groff_char(7). \\& keeps a line from reading as a request."""
    escapes = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti"}
    lines = text.translate(str.maketrans(escapes)).split("\n")
    return "\n".join(rf"\&{line}" if line.startswith(".") else line for line in lines)

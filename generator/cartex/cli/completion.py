"""`cartex completion`: print a shell completion script. It changes no file."""

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete cartex's commands.

    For bash, put this in ~/.bashrc: eval "$(cartex completion bash)"
    """
    completion_class = get_completion_class(shell)
    assert completion_class
    completion = completion_class(context.find_root().command, {}, "cartex", "_CARTEX_COMPLETE")
    click.echo(completion.source())

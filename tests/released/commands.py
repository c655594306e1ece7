"""Describe the commands of whichever Cartex this interpreter imports.

Run as a script, it prints the description as JSON.
"""

import json
from pathlib import Path
from unittest import mock

import click

from cartex.cli.main import main


def _top_group():
    """Find the group that `main` runs, without depending on its name or its module."""
    with mock.patch.object(click.Command, "main", autospec=True) as run:
        main([])
    return run.call_args.args[0]


def _parameter(parameter):
    info = parameter.to_info_dict()
    default = info["default"]
    return {
        "required": info["required"],
        "repeats": info["multiple"] or info["nargs"] == -1,
        "takes_value": not info.get("is_flag"),
        "choices": list(info["type"].get("choices", ())),
        "default": default.as_posix() if isinstance(default, Path) else default or None,
    }


def _walk(command, words):
    context = click.Context(command, **command.context_settings)
    parameters = command.get_params(context) if len(words) == 1 else command.params
    arguments = [_parameter(p) for p in parameters if isinstance(p, click.Argument)]
    flags = {
        flag: _parameter(option)
        for option in parameters
        if isinstance(option, click.Option)
        for flag in (*option.opts, *option.secondary_opts)
    }
    yield " ".join(words), {"arguments": arguments, "flags": flags}
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from _walk(command.get_command(context, name), [*words, name])


def describe_commands():
    """Map each command, such as `cartex plan check`, to its arguments and flags."""
    return dict(_walk(_top_group(), ["cartex"]))


if __name__ == "__main__":
    print(json.dumps(describe_commands()))

"""Commands in processes of their own, to be killed or raced. A fork starts in no time."""

import multiprocessing
import os

from cartex.cli.main import main


def start(*arguments, prepare=lambda: None):
    def run():
        prepare()
        main([str(argument) for argument in arguments])

    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    return process


def finish(process):
    process.join(120)
    return process.exitcode


def apart(name):
    """Prepares a process to act as another machine."""
    return lambda: os.environ.update(XDG_STATE_HOME=os.path.abspath(name))

"""Commands in processes of their own, to be killed or raced. A fork starts in no time."""

import errno
import itertools
import multiprocessing
import os
import signal
import sys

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


def _is_change(event, arguments):
    if event == "open":
        return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
    return event in ("os.rename", "os.link", "os.remove", "os.rmdir")


def at_change(number, action=lambda: os.kill(os.getpid(), signal.SIGKILL)):
    """Prepares a process to die, or to do `action`, just before its nth change to a file."""
    numbers = itertools.count()

    def hook(event, arguments):
        if _is_change(event, arguments) and next(numbers) == number:
            action()

    return lambda: sys.addaudithook(hook)


def full_from(number):
    """Prepares a process to find the disk full from its nth change on. It can still remove files."""
    numbers = itertools.count()

    def hook(event, arguments):
        needs_room = event == "os.mkdir" and not os.path.exists(arguments[0])
        needs_room |= event in ("open", "os.link") and _is_change(event, arguments)
        if needs_room and next(numbers) >= number:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return lambda: sys.addaudithook(hook)


def _is_change_or_new_folder(event, arguments):
    return _is_change(event, arguments) or (
        event == "os.mkdir" and not os.path.exists(arguments[0])
    )


def failing_once(number):
    """Prepares a process to have its nth write, new folder or rename fail, and the rest succeed."""
    numbers = itertools.count()

    def hook(event, arguments):
        if _is_change_or_new_folder(event, arguments) and next(numbers) == number:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    return lambda: sys.addaudithook(hook)


def logging_changes(descriptor):
    """Prepares a process to write one byte to an open file for each change that it makes."""

    def hook(event, arguments):
        if _is_change_or_new_folder(event, arguments):
            os.write(descriptor, b".")

    return lambda: sys.addaudithook(hook)


def at_first_change_when(condition):
    """Prepares a process to die just before the first change at which `condition()` is true."""

    def hook(event, arguments):
        if _is_change(event, arguments) and condition():
            os.kill(os.getpid(), signal.SIGKILL)

    return lambda: sys.addaudithook(hook)


MISHAPS = {"killed": at_change, "disk full": full_from}

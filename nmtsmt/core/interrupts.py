"""Ending promptly: on Ctrl-C whatever is running, and with the parent however that dies."""

import atexit
import ctypes
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERRUPTED = 130
_SECONDS_TO_TIDY_UP = 4
_SHOW_CURSOR = b"\x1b[?25h\n"
_PR_SET_PDEATHSIG = 1


def exit_promptly() -> None:
    """Skip the last garbage collection, which takes a third of a second once torch is loaded."""
    atexit.register(gc.freeze)


@contextmanager
def interrupt_deadline() -> Iterator[None]:
    """End the process if it has not stopped by itself a few seconds after Ctrl-C.

    Python sees a signal only between calls, and one call into a library can take minutes. Files
    are written under temporary names, so ending at any moment publishes nothing partial.
    """
    signals, sink = os.pipe()
    os.set_blocking(sink, False)
    previous = signal.set_wakeup_fd(sink)
    threading.Thread(target=_watch, args=(signals,), daemon=True).start()
    try:
        yield
    finally:
        signal.set_wakeup_fd(previous)
        os.close(sink)


def _watch(signals: int) -> None:
    while numbers := os.read(signals, 64):
        if signal.SIGINT in numbers:
            time.sleep(_SECONDS_TO_TIDY_UP)
            if os.isatty(2):
                os.write(2, _SHOW_CURSOR)
            os._exit(INTERRUPTED)
    os.close(signals)


def tie_to_this_process() -> Callable[[], None]:
    """A function for a child to call, as ``preexec_fn``, so that Linux kills it when we die.

    The tie is to the thread that starts the child, which must therefore wait for it.
    """
    if sys.platform != "linux":
        return lambda: None
    parent, prctl = os.getpid(), ctypes.CDLL(None).prctl

    def tie() -> None:
        prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
        if os.getppid() != parent:
            os._exit(1)

    return tie

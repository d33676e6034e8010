"""Ctrl-C or SIGTERM ends a command at any moment, and leaves no half-written file."""

import os
import signal
import socket
import threading
import time
from typing import Any

from keras_kgan import _files

_GRACE_SECONDS = 1.0


def _leave(number: int, frame: Any) -> None:
    raise SystemExit(128 + number)


_PLAIN_HANDLERS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: _leave}


def watch_for_signals() -> None:
    """Ends the process if Python cannot act on a signal in time, or when it comes again.

    Python runs a handler only between its own instructions, and TensorFlow may compile for long.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    signal.signal(signal.SIGTERM, _leave)

    def wait() -> None:
        count, is_handled = 0, True
        # A handler of ours may be saving the run or closing the server, and gets the time it needs.
        while count < 1 + is_handled:
            if (number := signal.Signals(receiver.recv(1)[0])) in _PLAIN_HANDLERS:
                count, is_handled = (
                    count + 1,
                    signal.getsignal(number) is not _PLAIN_HANDLERS[number],
                )
        time.sleep(_GRACE_SECONDS)
        _files.remove_unfinished()
        os._exit(128 + number)

    threading.Thread(target=wait, daemon=True).start()

"""Ctrl-C ends a command at any moment."""

import contextlib
import os
import signal
import socket
import threading

_GRACE_SECONDS = 1.0


def watch() -> None:
    """Ends the process if Python cannot act on Ctrl-C in time, or when a second signal comes.

    Python runs a handler only between its own instructions, and TensorFlow may compile for long.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())

    def wait() -> None:
        number = receiver.recv(1)[0]
        # A handler of ours is saving the run, or closing the server, and gets the time it needs.
        if signal.getsignal(number) is signal.default_int_handler:
            receiver.settimeout(_GRACE_SECONDS)
        with contextlib.suppress(TimeoutError):
            receiver.recv(1)
        os._exit(128 + number)

    threading.Thread(target=wait, daemon=True).start()

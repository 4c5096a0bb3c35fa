"""Starting the server, and stopping it."""

import logging
import signal
import socket
from collections.abc import Sequence
from contextlib import ExitStack

import uvicorn

from nmtsmt.core.errors import InputError
from nmtsmt.core.progress import silenced
from nmtsmt.server.access import KEY_VARIABLE, Access, is_loopback
from nmtsmt.server.api import Api
from nmtsmt.server.limits import Limits
from nmtsmt.server.models import Model, Models
from nmtsmt.server.options import Setup
from nmtsmt.server.privacy import redacted_logs
from nmtsmt.server.protocol import BoundedHttp

logger = logging.getLogger(__name__)

# Longer than proxies and clients keep an idle connection, so that none is closed as they use it.
_IDLE_SECONDS = 75


def serve(setups: Sequence[Setup], access: Access, port: int, limits: Limits) -> None:
    """Answer requests until SIGTERM, and then those that are under way."""
    with _bound(access, port) as listener, silenced(), ExitStack() as stack:
        models = [Model(setup, limits.queue) for setup in setups]
        for model in models:
            stack.callback(model.close)
            model.load()
            logger.info("%s: %s of %s", model.name, model.setup.system, model.setup.folder)
        config = uvicorn.Config(
            Api(Models(models), access, limits).app(),
            loop="asyncio",
            http=BoundedHttp,
            ws="none",
            lifespan="off",
            workers=1,
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
        )
        server = uvicorn.Server(config)
        # uvicorn raises the signal again when it has finished, for the handler that it found.
        previous = signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        stack.callback(signal.signal, signal.SIGTERM, previous)
        _listen(listener)
        with redacted_logs():
            server.run([listener])


def _bound(access: Access, port: int) -> socket.socket:
    """The port is taken before the models load, but accepts nothing yet."""
    try:
        found = socket.getaddrinfo(access.host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        remedy = "Give an address of this machine, such as 127.0.0.1, or 0.0.0.0 for all."
        raise InputError(f"--host cannot be {access.host!r}", remedy=remedy) from None
    family, kind, protocol, _, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    if not access.key and not is_loopback(str(address[0])):
        raise InputError(
            f"other machines can reach {access.host}, so the server needs an API key",
            remedy=f"Put one in the variable {KEY_VARIABLE}, or in a file for --api-key-file.",
        )
    listener = socket.socket(family, kind, protocol)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        raise _unusable(access.host, port, error) from None
    return listener


def _listen(listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    try:
        listener.listen()
    except OSError as error:  # Another server has bound it meanwhile.
        raise _unusable(host, port, error) from None
    logger.info("Ready at http://%s:%d", f"[{host}]" if ":" in host else host, port)


def _unusable(host: str, port: int, error: OSError) -> InputError:
    cause = f"port {port} of {host} cannot be used ({error.strerror})"
    return InputError(cause, remedy="Give another --port or --host.")

"""The address that a server listens on. It needs no torch, so that a bad one is told before a model is loaded."""

import logging
import socket
import ssl
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp

from espnet_cot.console.errors import UserError
from espnet_cot.server.guard import Guard

log = logging.getLogger(__name__)

SHUTDOWN_SECONDS = 1  # for the requests that are under way


class Listener:
    def __init__(self, host: str, port: int, key: str | None, certificate: Path | None = None) -> None:
        """Port 0 is any that is free. `certificate` is a PEM file that holds its private key too."""
        if not 0 <= port < 2**16:
            raise UserError(f"--port {port}: a port is from 1 to 65535")
        self.key, self._certificate = key, certificate
        try:
            if certificate:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate)
        except OSError:
            raise UserError(f"{certificate}: is not a PEM file that holds a certificate and its private key") from None
        self._socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            self._socket.bind((host, port))  # it listens only once the model is ready
        except OSError as error:
            self._socket.close()
            raise UserError(
                f"cannot listen on {host}, port {port}: {error.strerror}; change --port or --host"
            ) from None
        place = f"[{host}]" if ":" in host else host
        self.url = f"{'https' if certificate else 'http'}://{place}:{self._socket.getsockname()[1]}"

    def serve(self, app: ASGIApp, greeting: str) -> None:
        """Until `stop`, or a signal."""
        config = uvicorn.Config(
            Guard(app, self.key),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",  # a request's fault is logged where it becomes an answer
            server_header=False,
            ssl_certfile=self._certificate,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        self._socket.listen()
        self._server = uvicorn.Server(config)
        log.info("%s, and stop with Ctrl-C", greeting)
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

"""What every request passes first: who may ask, how many and how much. It also notices a client that hangs up."""

import base64
import binascii
import hmac
import ipaddress
import threading

import anyio
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from espnet_cot.server.errors import error_response
from espnet_cot.server.limits import MOST_BYTES, MOST_REQUESTS, STALL_SECONDS, Refusal

HUNG_UP = "espnet_cot.hung_up"  # in a request's scope: an event that is set when nobody waits for its answer


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self._app, self._key, self._requests = app, key, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._check_sender(headers := Headers(scope=scope))
            if scope["method"] != "POST":  # nothing else reaches the model, or has a body that is read
                return await self._app(scope, receive, send)
            _check_size(int(headers.get("content-length", 0)))
            if self._requests >= MOST_REQUESTS:
                raise Refusal(f"the server is busy with {MOST_REQUESTS} requests; try again soon", 429, "queue_full")
            self._requests += 1
            try:
                await self._answer(scope, await _body(scope, receive), receive, send)
            finally:
                self._requests -= 1
        except Refusal as refusal:
            await error_response(refusal)(scope, receive, send)
        except ClientDisconnect:
            pass

    def _check_sender(self, headers: Headers) -> None:
        """Any web page can make its visitor's browser call loopback: from its own origin, or by a name that it owns."""
        host, (scheme, _, credentials) = headers.get("host", ""), headers.get("authorization", "").partition(" ")
        if self._key:
            if not hmac.compare_digest(_key_in(scheme.lower(), credentials.strip()), self._key.encode()):
                raise Refusal("this server needs its key, as `Authorization: Bearer KEY`", 401, "invalid_api_key")
            if scheme.lower() == "bearer":  # which no browser adds by itself
                return
        elif not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
            raise Refusal("with no key, this server answers only as localhost or 127.0.0.1", 403, "host")
        if "origin" in headers and headers["origin"].partition("://")[2] != host:
            raise Refusal("this server does not answer another site's pages", 403, "origin")

    async def _answer(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        scope[HUNG_UP] = hung_up = threading.Event()
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_body() -> Message:
            if not unread:
                await anyio.sleep_forever()
            return unread.pop()

        async def send_in_time(message: Message) -> None:
            tasks.cancel_scope.deadline = anyio.current_time() + STALL_SECONDS
            await send(message)
            tasks.cancel_scope.deadline = float("inf")

        async def await_hang_up() -> None:
            await receive()  # the body has been read, so this is the end of the answer or of the connection
            hung_up.set()
            tasks.cancel_scope.cancel()

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(await_hang_up)
                await self._app(scope, receive_body, send_in_time)
                tasks.cancel_scope.cancel()
        finally:
            hung_up.set()


def _key_in(scheme: str, credentials: str) -> bytes:
    """A browser gives the key as the password of any user."""
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme == "basic" else credentials.encode("latin-1")
    except (binascii.Error, ValueError):
        return b""


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise Refusal(f"the request is over {MOST_BYTES // 10**6} MB, which is the limit", 413, "too_large")


async def _body(scope: Scope, receive: Receive) -> bytes:
    body = bytearray()
    with anyio.move_on_after(STALL_SECONDS):
        async for chunk in Request(scope, receive).stream():
            body += chunk
            _check_size(len(body))
        return bytes(body)
    raise Refusal(f"the request did not arrive within {STALL_SECONDS} s", 408)

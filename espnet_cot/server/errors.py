"""Any fault in OpenAI's error form, and in the client's terms."""

import logging
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from espnet_cot.console.errors import UserError
from espnet_cot.server.limits import Refusal, TooLong

log = logging.getLogger(__name__)

TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error", 500: "server_error"}
# A browser that is offered Basic asks its user for the key, and then sends it with each request of the page.
HEADERS = {401: {"WWW-Authenticate": 'Basic realm="espnet-cot", charset="UTF-8"'}, 429: {"Retry-After": "2"}}


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, UserError):
        return Refusal(str(error))
    if isinstance(error, ValidationError):
        return _of_field(error.errors(include_input=False, include_url=False)[0])
    if isinstance(error, HTTPException):
        return Refusal(error.detail, error.status_code)
    log.error("A request failed", exc_info=error)
    return Refusal("the server failed on this request; its log has the cause", 500)


def error_body(refusal: Refusal) -> dict[str, Any]:
    kind = TYPES.get(refusal.status, "invalid_request_error")
    return {"error": {"message": str(refusal), "type": kind, "param": refusal.param, "code": refusal.code}}


def error_response(error: Exception) -> JSONResponse:
    refusal = as_refusal(error)
    return JSONResponse(error_body(refusal), refusal.status, HEADERS.get(refusal.status))


def _of_field(fault: Mapping[str, Any]) -> Refusal:
    param = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"]).lstrip(".")
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
    message = f"{param or 'the request'}: {cause[0].lower()}{cause[1:]}"
    is_too_long = fault["type"] in ("too_long", "string_too_long")
    return TooLong(message, param) if is_too_long else Refusal(message, param=param or None)

"""Turning what goes wrong in a request into a reply that says so."""

import json
import sqlite3

from fastapi import FastAPI, Request
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from emberwatch.core.errors import EmberwatchError
from emberwatch.watch.trouble import StateError, StateTrouble, trouble_of
from emberwatch.web.replies import JsonReply


def explain_errors(app: FastAPI) -> None:
    """Give each kind of error a status, and a `detail` for people to read."""

    @app.exception_handler(EmberwatchError)
    def wrong_call(_: Request, error: EmberwatchError) -> JsonReply:
        return _disk_reply(error) or JsonReply({"detail": str(error)}, 400)

    @app.exception_handler(HTTPException)
    def refusal(_: Request, error: HTTPException) -> JsonReply:
        # FastAPI calls an upload malformed when there was only no room to receive it.
        return _disk_reply(error) or JsonReply({"detail": error.detail}, error.status_code, error.headers)

    @app.exception_handler(RequestValidationError)
    def invalid_request(_: Request, error: RequestValidationError) -> JsonReply:
        # Each fault quotes its input, which may be what JSON cannot hold.
        spelt_out = {bytes: lambda raw: raw.decode(errors="backslashreplace")}
        faults = json.dumps(jsonable_encoder(error.errors(), custom_encoder=spelt_out))
        return JsonReply({"detail": json.loads(faults, parse_constant=str)}, 422)

    @app.exception_handler(OSError)
    def disk_failure(_: Request, error: OSError) -> JsonReply:
        reason = error.strerror or type(error).__name__
        return _disk_reply(error) or JsonReply({"detail": f"the server cannot use its disk: {reason}"}, 503)

    @app.exception_handler(StateError)
    @app.exception_handler(sqlite3.DatabaseError)
    @app.exception_handler(json.JSONDecodeError)
    def unusable_state(_: Request, error: Exception) -> JsonReply:
        trouble = trouble_of(error)
        status = 507 if trouble is StateTrouble.FULL else 503
        return JsonReply({"detail": f"the state cannot be used: {trouble.value}"}, status)


def _disk_reply(error: BaseException | None) -> JsonReply | None:
    """The reply for an error that a full disk has caused, however it has been wrapped since."""
    while error:
        if isinstance(error, OSError) and trouble_of(error) is StateTrouble.FULL:
            return JsonReply({"detail": "the server's disk is full"}, 507)
        error = error.__cause__ or error.__context__
    return None

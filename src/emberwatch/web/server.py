"""Putting the server together, and running it."""

import socket
import sys
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from emberwatch.core.errors import EmberwatchError
from emberwatch.media.files import PathLike
from emberwatch.models.model import ModelLike, load_model
from emberwatch.watch.config import DEFAULT_STATE
from emberwatch.web import cameras, health, uploads
from emberwatch.web.guard import COOKIE, Guard, cookie_for, is_loopback

_CONSOLE = Path(__file__).with_name("console")
_SHORTEST_TOKEN = 12


def create_app(
    *, state: PathLike | None = None, model: ModelLike = None, token: str | None = None, max_upload_mb: int = 2000
) -> FastAPI:
    """The application. It has no pages of API documentation, since those load their scripts from the internet."""
    app = FastAPI(title="Emberwatch", version=version("emberwatch"), docs_url=None, redoc_url=None)
    app.state.folder, app.state.model = Path(state or DEFAULT_STATE).absolute(), load_model(model)
    app.state.max_upload_mb = max_upload_mb
    app.add_middleware(Guard, token=token, max_upload_mb=max_upload_mb)
    for part in (uploads, cameras, health):
        app.include_router(part.router)
    app.mount("/console", StaticFiles(directory=_CONSOLE))

    @app.get("/", include_in_schema=False)
    def console() -> FileResponse:
        return FileResponse(_CONSOLE / "index.html")

    @app.post("/api/login", status_code=204)
    def login(request: Request, response: Response) -> None:
        """Trade the bearer token for a cookie, which a page's pictures need."""
        secure = request.url.scheme == "https"
        response.set_cookie(COOKIE, cookie_for(token or ""), httponly=True, samesite="strict", secure=secure)

    @app.exception_handler(EmberwatchError)
    def wrong_call(_: Request, error: EmberwatchError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    return app


def serve(
    *,
    state: PathLike | None = None,
    model: ModelLike = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    max_upload_mb: int = 2000,
) -> None:
    """Serve until interrupted. `state` is the folder of a watch, which runs as a process of its own."""
    if not token and not is_loopback(host):
        raise EmberwatchError(f"others can reach {host!r}, so it needs a token: set EMBERWATCH_TOKEN")
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii()):
        raise EmberwatchError(f"the token must be at least {_SHORTEST_TOKEN} ASCII characters long")
    app = create_app(state=state, model=model, token=token, max_upload_mb=max_upload_mb)
    with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        shown = f"[{host}]" if ":" in host else host
        print(f"The console is at http://{shown}:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])

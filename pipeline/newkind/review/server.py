"""The web server: the page, its endpoints and the images, all under the token, on loopback."""

import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from newkind.errors import NewkindError
from newkind.review.api import Api
from newkind.review.desk import Desk
from newkind.review.guard import Guard
from newkind.review.pictures import SIDES, rendered

STATIC = Path(__file__).parent / "static"


def serve(port: int = 0, browser: bool = True) -> None:
    """Serve the project in the working directory until Ctrl+C. Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise NewkindError(
            f"Port {port} cannot be used ({error.strerror}). Choose another, or leave --port out."
        ) from error
    print("Reading the project...", flush=True)
    server, address = make_server(listener)
    print(f"Open {address}\nEach decision is saved at once. Ctrl+C ends the review.", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()  # may block
    with suppress(KeyboardInterrupt):
        server.run([listener])


def make_server(listener: socket.socket) -> tuple[uvicorn.Server, str]:
    """A server for the project in the working directory, and the address at which it will be."""
    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        Guard(_app(Desk(), token), token),
        log_level="warning",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config), f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/"


def _app(desk: Desk, token: str) -> ASGIApp:
    """`POST api/NAME` calls `Api.NAME` with a JSON object, and `GET image/SIZE/ID` shows one."""
    api = Api(desk)
    endpoints = {name: getattr(api, name) for name in vars(Api) if not name.startswith("_")}

    async def call(request: Request) -> Response:
        if not (endpoint := endpoints.get(request.path_params["name"])):
            return JSONResponse({"error": "There is no such endpoint."}, 404)
        try:
            arguments = dict(await request.json())
        except (ValueError, TypeError):
            return JSONResponse({"error": "The request is not a JSON object."}, 400)
        try:
            return JSONResponse(await run_in_threadpool(lambda: endpoint(**arguments)))
        except ValidationError as error:
            return JSONResponse({"error": f"{error.errors()[0]['msg']}."}, 400)
        except NewkindError as error:
            return JSONResponse({"error": str(error)}, 400)
        except OSError as error:
            return JSONResponse({"error": f"{error}. Put that right, then try again."}, 500)

    def image(request: Request) -> Response:
        size, id_, moment = request.path_params["size"], request.path_params["id"], desk.last
        if size not in SIDES or id_ not in moment.images.ids:
            return Response(status_code=404)
        sample = moment.ledger.iloc[moment.images.ids.get_loc(id_)]
        try:
            if sample.row:
                raise NewkindError("a table's row has no picture")
            content, kind = rendered(sample.path, id_, sample.picture, size)
        except NewkindError as error:
            return Response(str(error), 404, media_type="text/plain")
        return Response(content, 200, {"Cache-Control": "private, max-age=86400"}, kind)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        yield
        api.stop()

    routes = [
        Route("/api/{name}", call, methods=["POST"]),
        Route("/image/{size}/{id}", image),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    return Starlette(routes=[Mount(f"/{token}", routes=routes)], lifespan=lifespan)

"""The review page's server."""

import logging
import secrets
import socket
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from flask import Flask, Response, abort, request, send_file
from werkzeug.serving import BaseWSGIServer, make_server

from ..copies.scores import DEFAULT_MIN_SCORE
from ..core.errors import ShotlabError, describe
from ..core.files import Location
from ..core.pages import render
from ..library.opening import open_library
from ..video.proxies import proxy_of
from ..video.source import Video
from .media import mime_type_if_in_step, still_at
from .rows import Rows

HOST = "127.0.0.1"
PREVIEW_SIDE = 270


@dataclass(frozen=True)
class ReviewServer:
    """A review's server. `url` holds a secret, without which the server answers nothing."""

    url: str
    server: BaseWSGIServer

    def serve(self) -> None:
        """Answer requests until `stop` is called or Ctrl-C is pressed."""
        self.server.serve_forever()

    def stop(self) -> None:
        self.server.shutdown()


def review_server(library: Location, min_score: float = DEFAULT_MIN_SCORE, port: int = 0) -> ReviewServer:
    """Find a library's matches and its templates' hits, and listen on loopback to serve their review.

    Args:
        port: 0 takes any free one.
    """
    secret = secrets.token_urlsafe(16)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise ShotlabError(f"Cannot listen on port {port}: {error}. Choose another.") from None
    with listener:
        app = _make_app(Path(library), min_score, secret)
        server = make_server(HOST, port, app, threaded=True, fd=listener.fileno())
        return ReviewServer(f"http://{HOST}:{listener.getsockname()[1]}/{secret}/", server)


def _make_app(library: Path, min_score: float, secret: str) -> Flask:
    with open_library(library) as store:
        rows = Rows(store, min_score)
    app = Flask(__name__, static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=1024, TRUSTED_HOSTS=[HOST, "localhost"])  # against DNS rebinding
    deciding, converting = Lock(), defaultdict[Path, Lock](Lock)

    def path_of(number: int) -> Path:
        if number >= len(rows.files):
            abort(404)
        if not (file := rows.files[number]).is_unchanged():
            raise ShotlabError(
                f"{file.path}: is offline. Attach its drive or, if it has moved, run `shotlab index`."
            )
        return file.path

    @app.get(f"/{secret}/")
    def page() -> Response:
        with open_library(library) as store:
            data = rows.for_page(store.decisions())
        html = render("review/templates/review.html", library=library.resolve().name, data=data)
        return Response(html.encode(errors="replace"), mimetype="text/html")

    @app.get(f"/{secret}/still/<int:number>/<int:milliseconds>")
    def still(number: int, milliseconds: int) -> Response:
        jpeg = still_at(path_of(number), milliseconds / 1000)
        return Response(jpeg, mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})

    @app.get(f"/{secret}/<any(media, preview):form>/<int:number>")
    def media(form: str, number: int) -> Response:
        path = path_of(number)
        if not (kind := form == "media" and mime_type_if_in_step(path)):
            with converting[path]:
                path = proxy_of(Video.at(path), PREVIEW_SIDE)
        return send_file(path.absolute(), kind or "video/mp4", download_name="video", etag=False)

    @app.put(f"/{secret}/decisions/<int:number>")
    def decide(number: int) -> tuple[str, int]:
        if request.origin != request.host_url.rstrip("/"):
            abort(403)
        verdicts = {b"accepted": True, b"rejected": False, b"": None}
        if number >= len(rows.items) or request.get_data() not in verdicts:
            abort(400)
        with deciding, open_library(library) as store:
            rows.decide(store, number, verdicts[request.get_data()])
        return "", 204

    @app.errorhandler(ShotlabError)
    @app.errorhandler(OSError)
    def report(error: ShotlabError | OSError) -> Response:
        return Response(describe(error).encode(errors="replace"), 500, mimetype="text/plain")

    @app.after_request
    def protect(response: Response) -> Response:
        policy = "default-src 'self' data: 'unsafe-inline'; frame-ancestors 'none'"
        response.headers.update({"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff"})
        response.headers.update(
            {"Referrer-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin"}
        )
        return response

    return app

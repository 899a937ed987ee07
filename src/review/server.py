"""The review page's server."""

import logging
import mimetypes
import secrets
import socket
from dataclasses import asdict, dataclass
from pathlib import Path

from flask import Flask, Response, abort, request, send_file
from werkzeug.serving import BaseWSGIServer, make_server

from ..copies.comparisons import DEFAULT_MIN_SCORE
from ..copies.decisions import Decisions, Subject
from ..copies.find import Hit, reviewed_hits
from ..copies.pairs import Match, reviewed_matches
from ..copies.store import open_library
from ..copies.templates import saved_templates
from ..core.errors import ShotlabError, describe
from ..core.files import Location
from ..core.pages import data_url, render
from ..video.proxies import proxy_of
from ..video.source import Video

HOST = "127.0.0.1"
PREVIEW_SIDE = 270


@dataclass(frozen=True)
class ReviewServer:
    """`url` holds a secret, without which the server answers nothing."""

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
        files, templates = store.files(), saved_templates(store)
        items: list[tuple[Subject, Match | Hit]] = [
            *reviewed_matches(store, min_score),
            *reviewed_hits(store, templates, min_score),
        ]
    number_of = {file.path: number for number, file in enumerate(files)}
    app = Flask(__name__, static_folder=None)
    app.config.update(MAX_CONTENT_LENGTH=1024, TRUSTED_HOSTS=[HOST, "localhost"])  # against DNS rebinding

    def side(path: Path) -> dict[str, object]:
        return {
            "media": number_of[path],
            "name": path.name,
            "path": str(path),
            "duration_s": files[number_of[path]].duration_s,
        }

    def shown(item: Match | Hit) -> dict[str, object]:
        if isinstance(item, Match):
            return {
                "kind": item.kind,
                "a": side(item.a),
                "b": side(item.b),
                "segments": [asdict(s) for s in item.segments],
            }
        span = {"b_start_s": item.start_s, "b_end_s": item.end_s}
        return {"kind": "template", "a": {"name": item.query}, "b": side(item.video), "segments": [span]}

    @app.get(f"/{secret}/")
    def page() -> Response:
        with open_library(library) as store:
            decisions = Decisions(store)
        listed = [
            shown(item) | {"score": item.score, "decision": decisions.verdict(subject)}
            for subject, item in items
        ]
        pictures = [[template.name, data_url(template.thumbnail)] for template in templates]
        html = render(
            "review/templates/review.html", library=library.resolve().name, items=listed, pictures=pictures
        )
        return Response(html.encode(errors="replace"), mimetype="text/html")

    @app.get(f"/{secret}/<any(media, preview):form>/<int:number>")
    def media(form: str, number: int) -> Response:
        if number >= len(files) or not (file := files[number]).is_unchanged():
            abort(404)
        path = file.path if form == "media" else proxy_of(Video.at(file.path), PREVIEW_SIDE)
        kind = mimetypes.guess_type(path)[0] or ""
        return send_file(
            path.absolute(),
            kind if kind.startswith("video/") else "video/mp4",
            download_name="video",
            etag=False,
        )

    @app.put(f"/{secret}/decisions/<int:number>")
    def decide(number: int) -> tuple[str, int]:
        if request.origin != request.host_url.rstrip("/"):
            abort(403)
        verdicts = {b"accepted": True, b"rejected": False, b"": None}
        if number >= len(items) or request.get_data() not in verdicts:
            abort(400)
        subject, item = items[number]
        detail = asdict(item)
        if isinstance(item, Match):
            detail |= {
                "a_digest": files[number_of[item.a]].digest,
                "b_digest": files[number_of[item.b]].digest,
            }
        with open_library(library) as store:
            Decisions(store).save(subject, verdicts[request.get_data()], detail)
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

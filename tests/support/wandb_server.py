"""A stand-in for W&B's GraphQL server, on loopback. It knows only what saving a view takes."""

import threading
from contextlib import contextmanager

from flask import Flask, request
from werkzeug.serving import make_server


@contextmanager
def wandb_server():
    """Yields the variables that point a client at it, and a list of the views that were saved."""
    app, views = Flask(__name__), []

    @app.post("/graphql")
    def answer():
        if "upsertView" in request.json["query"]:
            views.append(request.json["variables"])
            return {
                "data": {"upsertView": {"view": {"id": "1", "name": views[-1]["name"]}, "inserted": True}}
            }
        viewer = {"id": "1", "entity": "team", "username": "team", "name": "team", "email": "", "flags": "{}"}
        return {"data": {"viewer": viewer | {"admin": False, "deletedAt": None, "teams": {"edges": []}}}}

    server = make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever).start()
    try:
        yield {"WANDB_BASE_URL": f"http://127.0.0.1:{server.port}", "WANDB_API_KEY": "0" * 40}, views
    finally:
        server.shutdown()

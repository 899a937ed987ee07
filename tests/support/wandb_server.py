"""A stand-in for W&B's server, on loopback. It knows what runs, syncing, sweeps and saved views take."""

import json
import os
import re
import subprocess
import sys
import threading
from collections import defaultdict
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import yaml
from flask import Flask, request
from werkzeug.serving import WSGIRequestHandler, make_server

KEY = "0" * 40
PROJECT = {"id": "1", "name": "shotlab", "entity": {"id": "1", "name": "team"}}


class Server:
    """`runs` has each run's settings by id, and `history` its rows by their place in the uploaded file."""

    def __init__(self):
        self.requests, self.runs, self.views, self.artifacts = [], defaultdict(dict), {}, []
        self.history, self.summaries, self.exit_codes = defaultdict(dict), {}, {}
        self.sweep, self.trials, self.lock = None, [], threading.Lock()

    def rows(self, run):
        return [row for _, row in sorted(self.history[run].items())]

    def Viewer(self, **_):
        user = {"id": "1", "entity": "team", "username": "team", "name": "team", "email": "", "flags": "{}"}
        return {"viewer": user | {"admin": False, "deletedAt": None, "teams": {"edges": []}}}

    GetViewer = GetDefaultEntity = Viewer

    def UpsertBucket(self, name=None, **given):
        run = self.runs[name or given["id"]]
        run.update({key: value for key, value in given.items() if value is not None})
        bucket = {"id": name, "name": name, "displayName": run.get("displayName"), "config": "{}"}
        bucket |= {
            "project": PROJECT | {"name": run.get("project")},
            "historyLineCount": len(self.history[name]),
        }
        return {"upsertBucket": {"bucket": bucket, "inserted": True}}

    def RunResumeStatus(self, name, **_):
        rows, bucket = self.rows(name), None
        if name in self.runs:
            counts = {"historyLineCount": len(rows), "logLineCount": 0, "eventsLineCount": 0}
            tails = {"historyTail": json.dumps(list(map(json.dumps, rows[-1:]))), "eventsTail": "[]"}
            stored = {"summaryMetrics": json.dumps(self.summaries.get(name, {})), "config": "{}", "tags": []}
            bucket = {"id": name, "name": name, "wandbConfig": '{"t": {}}'} | counts | tails | stored
        return {"model": PROJECT | {"bucket": bucket}}

    def CreateRunFiles(self, files, **_):
        uploads = [{"name": name, "uploadUrl": f"{request.host_url}upload"} for name in files]
        return {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": uploads}}

    def ArtifactType(self, **_):
        return {"project": None}

    def CreateArtifact(self, input, **_):
        self.artifacts.append(input)
        artifact = {"id": str(len(self.artifacts)), "state": "COMMITTED", "artifactSequence": {}}
        return {"createArtifact": {"artifact": artifact}}

    def View(self, viewName, **_):
        edges = [{"node": view} for view in self.views.values() if view["name"] == viewName]
        return {"project": {"allViews": {"edges": edges}}}

    def UpsertView2(self, id=None, **view):
        id = id or str(len(self.views))
        self.views[id] = view | {"id": id}
        return {"upsertView": {"view": self.views[id], "inserted": True}}

    def UpsertSweep(self, config, **_):
        """Whatever its method, the sweep is a grid over the listed values and the ranges' lower ends."""
        self.sweep = config
        space = {
            key: each.get("values") or [each["min"]]
            for key, each in yaml.safe_load(config)["parameters"].items()
        }
        self.trials = [dict(zip(space, values, strict=True)) for values in product(*space.values())]
        return {
            "upsertSweep": {"sweep": {"name": "sweep", "project": PROJECT}, "configValidationWarnings": []}
        }

    def SweepWithRuns(self, **_):
        return {
            "project": {"sweep": {"id": "1", "name": "sweep", "config": self.sweep, "runs": {"edges": []}}}
        }

    def CreateAgent(self, **_):
        return {"createAgent": {"agent": {"id": "1"}}}

    def Heartbeat(self, runState, **_):
        commands = []
        if self.trials and not json.loads(runState):
            arguments = {key: {"value": value} for key, value in self.trials.pop().items()}
            commands = [
                {"type": "run", "run_id": f"trial{len(self.trials)}", "program": "", "args": arguments}
            ]
        return {"agentHeartbeat": {"agent": {"id": "1"}, "commands": json.dumps(commands)}}

    def answer(self, path):
        body = request.get_json(silent=True) or {}
        operation = re.search(r"(?:query|mutation) (\w+)", body.get("query", ""))
        with self.lock:
            self.requests.append(operation[1] if operation else path)
            if operation:
                return {"data": getattr(self, operation[1], lambda **_: {})(**body.get("variables") or {})}
            if path.endswith("file_stream"):
                self.receive(path.split("/")[-2], body)
        return {}

    def receive(self, run, body):
        for name, chunk in body.get("files", {}).items():
            lines = enumerate(chunk["content"], chunk["offset"])
            if name == "wandb-history.jsonl":
                self.history[run] |= {place: json.loads(line) for place, line in lines}
            if name == "wandb-summary.json":
                self.summaries[run] = json.loads(chunk["content"][-1])
        if body.get("complete"):
            self.exit_codes[run] = body["exitcode"]


class Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def wandb_server():
    """Yields a `Server`, whose `url` is its address."""
    app, state = Flask(__name__), Server()
    app.add_url_rule("/<path:path>", view_func=state.answer, methods=["GET", "POST", "PUT"])
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=Quiet)
    state.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever).start()
    try:
        yield state
    finally:
        server.shutdown()


def run_wandb(*arguments):
    """W&B's own command, with this environment's `shotlab` on the PATH."""
    folder = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([folder / "wandb", *map(str, arguments)], env=environment, check=True, timeout=300)

"""Reading what W&B saves offline."""

import json
import struct

from wandb.proto.wandb_internal_pb2 import Record


def records(path):
    """A .wandb file is a LevelDB log: 32 KiB blocks of fragments, each behind a seven-byte header."""
    content, position, pending = path.read_bytes(), 7, b""
    while position + 7 <= len(content):
        if (left := -position % 32768) < 7:
            position += left
        length, kind = struct.unpack_from("<4xHB", content, position)
        pending += content[position + 7 : position + 7 + length]
        position += 7 + length
        if kind in (1, 4):  # a whole record, or its last fragment
            yield Record.FromString(pending)
            pending = b""


def offline_runs(folder):
    """What each offline W&B run under `folder` holds."""
    runs = []
    for path in sorted(folder.glob("**/offline-run-*/*.wandb")):
        run = {"history": {}, "config": {}}
        for record in records(path):
            if record.HasField("run"):
                run |= {"id": record.run.run_id, "group": record.run.run_group}
            run["config"] |= {item.key: json.loads(item.value_json) for item in record.config.update}
            for item in record.history.item:
                run["history"].setdefault(item.key or item.nested_key[0], []).append(
                    json.loads(item.value_json)
                )
        runs.append(run)
    return runs

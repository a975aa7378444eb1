"""A stage's model after its last finished pass, in one file. docs/formats.md describes it."""

from __future__ import annotations

import json
import os
from typing import Any

from cytrain.formats.container import Reader, Writer
from cytrain.formats.files import write_file
from cytrain.formats.tables import Table
from cytrain.model.acoustic import AcousticModel

_VERSION = "1"


def save_snapshot(path: str, key: str, model: AcousticModel, progress: dict[str, Any]) -> None:
    """`key` stands for everything that the stage has read."""
    writer = Writer(_VERSION, content="cytrain-pass", key=key)
    writer.blob(json.dumps(progress).encode())
    writer.integers(model.means.shape.densities, model.variances.full)
    for table in (model.means, model.variances, model.weights, model.transitions):
        writer.counted(table.values)
    write_file(path, writer.finish())


def load_snapshot(
    path: str, key: str, start: AcousticModel
) -> tuple[AcousticModel, dict[str, Any]] | None:
    """Return what became of the model `start`, or None if no snapshot has this key."""
    if not os.path.exists(path):
        return None
    reader = Reader(path, "saved pass", _VERSION)
    if reader.attributes.get("key") != key:
        return None
    progress = reader.blob()
    shape, full = start.means.shape._replace(densities=reader.size()), bool(reader.integer())
    senones, streams, _ = start.weights.shape
    model = start._replace(
        means=start.means._replace(shape=shape, values=reader.floats(shape.size())),
        variances=start.variances._replace(
            shape=shape, values=reader.floats(shape.size(full)), full=full
        ),
        weights=Table(
            (senones, streams, shape.densities), reader.floats(senones * streams * shape.densities)
        ),
        transitions=start.transitions._replace(values=reader.floats(len(start.transitions.values))),
    )
    reader.finish()
    return model, json.loads(progress)

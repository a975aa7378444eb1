from array import array
from collections.abc import Iterable

from cytrain.model.acoustic import AcousticModel
from cytrain.model.definition import ModelDefinition

def seed_model(source: AcousticModel, definition: ModelDefinition, tying: str) -> AcousticModel: ...
def copy_rows(
    values: array[float], old_rows: int, new_rows: int, copies: Iterable[tuple[int, int]]
) -> array[float]: ...

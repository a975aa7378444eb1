"""The units that a transcript uses, and the senones that a state segmentation gives its frames."""

from __future__ import annotations

from array import array

from cytrain.errors import InputError, UnusableUtterance
from cytrain.formats.file_list import Recording
from cytrain.formats.graphs import NODE_FIELDS
from cytrain.formats.state_segments import USUAL_ROOM, read_state_segments
from cytrain.graph.phones import PhoneGraph
from cytrain.graph.states import back_off
from cytrain.model.definition import ModelDefinition
from cytrain.training.corpus import Folder

OTHER_PHONES = "the segmentation has other phones than the transcript"


def units_of(graph: PhoneGraph, definition: ModelDefinition) -> list[int]:
    """Return the unit that training uses for each node of a triphone graph."""
    nodes = back_off(graph, definition).stored("").nodes
    contexts = (nodes[start : start + 4] for start in range(0, len(nodes), NODE_FIELDS))
    return [context[0] if context[1] < 0 else definition.find(*context) for context in contexts]


def frame_senones(
    recording: Recording, folder: Folder, graph: PhoneGraph, definition: ModelDefinition
) -> tuple[array[int], array[int]]:
    """Return each frame's CI senone, and its triphone's senone or else -1 if that is no other."""
    path = folder.file_by_id(recording)
    units, mdef = units_of(graph, definition), definition.mdef
    for room in (USUAL_ROOM, definition.states):
        segments = read_state_segments(path, room)
        if [phone for phone, _ in segments] == [mdef.contexts[4 * unit] for unit in units]:
            break
    else:
        raise UnusableUtterance(OTHER_PHONES, path)
    independent, dependent, states = array("i"), array("i"), definition.states
    for unit, (phone, visited) in zip(units, segments, strict=True):
        if max(visited) >= states:
            raise InputError(f"{path}: it has the state {max(visited)}, but a phone has {states}")
        for state in visited:
            shared, own = mdef.senones[phone * states + state], mdef.senones[unit * states + state]
            independent.append(shared)
            dependent.append(-1 if own == shared else own)
    return independent, dependent

from array import array

from cytrain.graph.states import StateGraph
from cytrain.trellis.log_scorer import LogScorer

TOO_MANY_PATHS: str

_Runs = list[tuple[int, int, int, int]]

class BestPath:
    def __init__(self, graph: StateGraph, scorer: LogScorer, most_steps: int = ...) -> None: ...
    def search(self, cepstra: array[float], first: int, frames: int, beam: float) -> bool: ...
    def trace(self) -> tuple[array[int], array[int], array[int], _Runs, _Runs]: ...

from array import array
from collections.abc import Iterable

def parse_nodes(
    lines: Iterable[tuple[int, str]], announced: str
) -> tuple[array[int], array[int], array[float], array[float], list[str]]: ...

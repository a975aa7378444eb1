from collections.abc import Mapping

from cytrain.formats.trees import Tree, TreeName

def prune_trees(
    trees: Mapping[TreeName, Tree], senones: int, least_count: float = 0
) -> dict[TreeName, Tree]: ...

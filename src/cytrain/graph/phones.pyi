from cytrain.formats.graphs import StoredGraph

class PhoneGraph:
    node_count: int
    arc_count: int
    labels: list[str]
    multipron: bool
    def stored(self, name: str | None) -> StoredGraph: ...

def build_phone_graph(
    slots: list[list[tuple[str, tuple[int, ...], float]]], multipron: bool
) -> PhoneGraph: ...
def restore_graph(
    stored: StoredGraph, phone_ids: list[int | str], multipron: bool
) -> PhoneGraph: ...

from cytrain.graph.phones import PhoneGraph
from cytrain.model.definition import PhoneSet

def split_contexts(graph: PhoneGraph, phones: PhoneSet, one_sided: bool = False) -> PhoneGraph: ...

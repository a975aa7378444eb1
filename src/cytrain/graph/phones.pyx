"""The graph of phones that a sequence of words stands for.

Nodes are in topological order. Arcs are ordered by target, the end last, and then by source; that
order is the order of the sums in the trellis, and so decides their rounding.
"""

from array import array

from libc.math cimport isfinite

from cytrain.buffers cimport allocate
from cytrain.model.definition cimport BEGIN, INTERNAL, LAST, NO_PHONE, SINGLE

from cytrain.errors import InputError
from cytrain.formats.graphs import NODE_FIELDS, StoredGraph
from cytrain.limits import MAX_GRAPH_ARCS


cdef class PhoneGraph:
    cdef int add_arc(self, int source, int target, double weight) except -1:
        self.arcs[self.arc_count] = Arc(source, target, weight)
        self.arc_count += 1
        return 0

    def stored(self, name):
        nodes = array("i", (<char*>&self.nodes[0])[:self.node_count * sizeof(Node)])
        arcs, weights = array("i"), array("d")
        for i in range(self.arc_count):
            arcs.extend((self.arcs[i].source, self.arcs[i].target))
            weights.append(self.arcs[i].weight)
        return StoredGraph(name, self.labels, nodes, arcs, weights)


cdef PhoneGraph new_graph(Py_ssize_t nodes, Py_ssize_t arcs, list labels, bint multipron):
    """Make a graph with `nodes` blank nodes, and room for `arcs` arcs."""
    if max(nodes, arcs) > MAX_GRAPH_ARCS:
        raise InputError(
            f"an utterance's graph has over {MAX_GRAPH_ARCS} arcs, which is the limit; split the "
            "recording, or give its words fewer pronunciations"
        )
    cdef PhoneGraph graph = PhoneGraph.__new__(PhoneGraph)
    graph.nodes = allocate(nodes, sizeof(Node), "iiiii")
    graph.arcs = allocate(arcs, sizeof(Arc), "iid")
    graph.node_count, graph.labels, graph.multipron = nodes, labels, multipron
    return graph


def build_phone_graph(list slots, bint multipron):
    """Join slots in sequence. A slot is a list of choices: (label, phones, weight).

    A choice with no phones lets a path pass its slot by.
    """
    cdef Py_ssize_t nodes = 0, arcs = 0, open_count = 1, ends, length, place
    cdef tuple phones
    cdef list slot
    cdef double weight, bypass
    for slot in slots:
        ends = 0
        for _, phones, _ in slot:
            nodes += len(phones)
            arcs += len(phones) - 1 + open_count if phones else 0
            ends += 1 if phones else open_count
        open_count = ends
    cdef PhoneGraph graph = new_graph(nodes, arcs + open_count, [], multipron)

    # The nodes that a path may have just left, each with the weight of passing what lies between.
    cdef list open_ends = [(START, 1.0)], new_ends
    cdef int node = 0, source, position
    for slot in slots:
        new_ends, passed = [], []
        for label, phones, weight in slot:
            length = len(phones)
            if length == 0:
                passed = [(source, bypass * weight) for source, bypass in open_ends]
                continue
            for source, bypass in open_ends:
                graph.add_arc(source, node, bypass * weight)
            for place in range(length):
                if place == 0:
                    position = SINGLE if length == 1 else BEGIN
                else:
                    position = LAST if place == length - 1 else INTERNAL
                    graph.add_arc(node - 1, node, 1)
                graph.nodes[node] = Node(
                    phones[place], NO_PHONE, NO_PHONE, position, len(graph.labels)
                )
                node += 1
            graph.labels.append(label)
            new_ends.append((node - 1, 1.0))
        open_ends = passed + new_ends
    for source, bypass in open_ends:
        if source != START:
            graph.add_arc(source, END, bypass)
    return graph


def restore_graph(stored, list phone_ids, bint multipron):
    """Check a graph from a file, and renumber its phones. Faults raise ValueError.

    `phone_ids` gives the id of each of the file's phones, or its name if it has none.
    """
    cdef const int[::1] fields = stored.nodes
    cdef Py_ssize_t i, count = len(stored.nodes) // NODE_FIELDS
    cdef PhoneGraph graph = new_graph(count, len(stored.weights), stored.labels, multipron)
    cdef Node node
    for i in range(count):
        node = (<const Node*>&fields[0])[i]
        if not (
            node.phone >= 0 and BEGIN <= node.position <= INTERNAL
            and 0 <= node.label < len(graph.labels) and (node.left < 0) == (node.right < 0)
        ):
            raise ValueError(f"node {i} is malformed")
        node.phone = renumber(node.phone, phone_ids)
        node.left, node.right = renumber(node.left, phone_ids), renumber(node.right, phone_ids)
        graph.nodes[i] = node

    cdef int source, target, previous_source = START, previous_target = START
    cdef double weight
    reached = bytearray(count + 1)
    targets = [count if target == END else target for target in stored.arcs[1::2]]
    for target, source, weight in sorted(zip(targets, stored.arcs[::2], stored.weights)):
        if not START <= source < target <= count or (source == START and target == count):
            raise ValueError("every arc must lead forward, to or from a node")
        if (source, target) == (previous_source, previous_target):
            raise ValueError(f"it has two arcs from node {source} to node {target}")
        if not (isfinite(<float>weight) and <float>weight > 0):
            raise ValueError(f"an arc has the weight {weight}; weights must be above zero")
        reached[target] |= source == START or reached[source]
        graph.add_arc(source, END if target == count else target, weight)
        previous_source, previous_target = source, target
    if not reached[count]:
        raise ValueError("no path leads from start to end")
    return graph


cdef int renumber(int phone, list phone_ids) except -2:
    if phone < 0:
        return NO_PHONE
    if phone >= len(phone_ids):
        raise ValueError("a node has a phone that the file does not name")
    if isinstance(phone_ids[phone], str):
        raise ValueError(f"the model has no phone {phone_ids[phone]}")
    return phone_ids[phone]

"""Splits a graph's phones into one copy per pair of neighbours, so that each is one triphone."""

from cytrain.buffers cimport allocate, ints
from cytrain.graph.phones cimport END, START, Arc, Node, PhoneGraph, new_graph
from cytrain.model.definition cimport NO_PHONE, PhoneSet

cdef enum Side:
    LEFT
    RIGHT

cdef enum Manner:
    SHARED_FILLERS
    ONE_SIDED
    EVERY_NEIGHBOUR

# The arcs on one side of a node that lead to the same context.
cdef struct Group:
    int context
    int following  # The node's next group on this side, or 0.
    double weight

cdef struct Split:
    int first_copy
    int first_group[2]
    int groups[2]
    int first_arc  # Of those that enter the node.
    double outgoing_weight


cdef class Splitter:
    """A node with L left and R right groups gets L x R copies, the right group varying fastest."""

    cdef PhoneGraph graph, result
    cdef PhoneSet phones
    cdef Manner manner
    cdef Split[::1] splits
    cdef Group[::1] groups
    cdef int group_count
    cdef int[::1] ranks  # arc x side: its group's place among those of its target, or its source
    cdef int[::1] right_groups  # arc: its group at its source

    def __init__(self, PhoneGraph graph, PhoneSet phones, Manner manner):
        self.graph, self.phones, self.manner = graph, phones, manner
        self.splits = allocate(graph.node_count + 1, sizeof(Split), "i(2)i(2)iid")
        self.groups = allocate(2 * (graph.arc_count + graph.node_count) + 1, sizeof(Group), "iid")
        self.group_count = 1
        self.ranks, self.right_groups = ints(2 * graph.arc_count), ints(graph.arc_count)

    cdef inline bint is_filler(self, int node) except -1:
        return self.phones.fillers[self.graph.nodes[node].phone]

    cdef inline int context_of(self, int node, int neighbour, Side side) except -2:
        """Fillers and the utterance's edges count as silence, and so does all beside a filler."""
        if neighbour < 0:
            return self.phones.silence
        if self.manner == EVERY_NEIGHBOUR or (self.manner == ONE_SIDED and side == LEFT):
            return self.graph.nodes[neighbour].phone
        if self.is_filler(node) or self.is_filler(neighbour):
            return self.phones.silence
        return self.graph.nodes[neighbour].phone

    cdef inline int heard_as(self, int context) except -2:
        if context != NO_PHONE and self.phones.fillers[context]:
            return self.phones.silence
        return context

    cdef int join(self, int node, Side side, int context, int* rank) except -1:
        """Find or add the group of a context."""
        cdef Split* split = &self.splits[node]
        cdef int* link = &split.first_group[<int>side]
        rank[0] = 0
        while link[0] and self.groups[link[0]].context != context:
            if self.manner == EVERY_NEIGHBOUR and self.groups[link[0]].context > context:
                break
            link = &self.groups[link[0]].following
            rank[0] += 1
        if link[0] == 0 or self.groups[link[0]].context != context:
            self.groups[self.group_count] = Group(context, link[0], 0)
            link[0] = self.group_count
            self.group_count += 1
            split.groups[<int>side] += 1
        return link[0]

    cdef int group_arcs(self) except -1:
        cdef int i, node, context, group, rank
        cdef Arc arc
        for i in reversed(range(self.graph.arc_count)):
            node = self.graph.arcs[i].target
            self.splits[self.graph.node_count if node == END else node].first_arc = i
        for i in range(self.graph.arc_count):
            arc = self.graph.arcs[i]
            if arc.target != END:
                context = self.context_of(arc.target, arc.source, LEFT)
                self.join(arc.target, LEFT, context, &self.ranks[2 * i + LEFT])
            if arc.source != START:
                group = self.splits[arc.source].first_group[<int>RIGHT]
                if not (self.manner == ONE_SIDED and group):
                    context = self.context_of(arc.source, arc.target, RIGHT)
                    group = self.join(arc.source, RIGHT, context, &self.ranks[2 * i + RIGHT])
                self.right_groups[i] = group
                self.groups[group].weight += arc.weight
                self.splits[arc.source].outgoing_weight += arc.weight
        # An edited graph may have dead ends, and nodes that nothing reaches.
        for node in range(self.graph.node_count):
            if self.splits[node].groups[<int>LEFT] == 0:
                self.join(node, LEFT, self.phones.silence, &rank)
            if self.splits[node].groups[<int>RIGHT] == 0:
                self.join(node, RIGHT, self.phones.silence, &rank)
        return 0

    cdef inline int copies(self, int node, Side side) except -1:
        return 1 if node < 0 else self.splits[node].groups[<int>side]

    cdef inline double share(self, int node, int group) except -1:
        """The part of a node's outgoing weight that one of its right groups has."""
        if self.manner == EVERY_NEIGHBOUR or self.copies(node, RIGHT) == 1:
            return 1
        return self.groups[group].weight / self.splits[node].outgoing_weight

    cdef int connect(self, int first_arc, int target, int left, int copy, double share) except -1:
        """Add the arcs that enter one copy of `target`, which has the left group of rank `left`.

        Entering a copy already chooses its right context, so the entering arc takes that group's
        share of the weight, and the arcs that leave the copy carry only the remainder.
        """
        cdef int i = first_arc, rank, source
        cdef Arc arc
        cdef double weight
        while i < self.graph.arc_count and self.graph.arcs[i].target == target:
            arc = self.graph.arcs[i]
            if self.ranks[2 * i + LEFT] == left:
                weight = arc.weight / self.share(arc.source, self.right_groups[i]) * share
                for rank in range(self.copies(arc.source, LEFT)):
                    source = START
                    if arc.source != START:
                        source = self.splits[arc.source].first_copy + self.ranks[2 * i + RIGHT]
                        source += rank * self.copies(arc.source, RIGHT)
                    self.result.add_arc(source, copy, weight)
            i += 1
        return 0

    cdef PhoneGraph split(self):
        cdef Py_ssize_t nodes = 0, arcs = 0
        cdef int i, node, left, left_group, right_group, copy = 0
        cdef Node model
        self.group_arcs()
        if self.manner == EVERY_NEIGHBOUR:
            self.group_arcs()  # Sorted groups have their final ranks only once all are known.
        for node in range(self.graph.node_count):
            self.splits[node].first_copy = nodes
            nodes += self.copies(node, LEFT) * self.copies(node, RIGHT)
        for i in range(self.graph.arc_count):
            arcs += (
                self.copies(self.graph.arcs[i].source, LEFT)
                * self.copies(self.graph.arcs[i].target, RIGHT)
            )
        self.result = new_graph(nodes, arcs, self.graph.labels, self.graph.multipron)

        for node in range(self.graph.node_count):
            model = self.graph.nodes[node]
            left_group = self.splits[node].first_group[<int>LEFT]
            for left in range(self.copies(node, LEFT)):
                right_group = self.splits[node].first_group[<int>RIGHT]
                while right_group:
                    if not self.is_filler(node):
                        model.left = self.heard_as(self.groups[left_group].context)
                        model.right = self.heard_as(self.groups[right_group].context)
                    self.result.nodes[copy] = model
                    self.connect(
                        self.splits[node].first_arc, node, left, copy, self.share(node, right_group)
                    )
                    copy += 1
                    right_group = self.groups[right_group].following
                left_group = self.groups[left_group].following
        self.connect(self.splits[self.graph.node_count].first_arc, END, 0, END, 1)
        return self.result


cdef int reweigh_as_sphinxtrain(PhoneGraph graph) except -1:
    """Only the first node starts, only the last ends, and an arc weighs 1 / its source's fan-out."""
    cdef int[::1] fan_out = ints(graph.node_count)
    cdef int i, count = graph.arc_count
    cdef Arc arc
    for i in range(count):
        if graph.arcs[i].source != START and graph.arcs[i].target != END:
            fan_out[graph.arcs[i].source] += 1
    graph.arc_count = 0
    for i in range(count):
        arc = graph.arcs[i]
        if arc.source != START and arc.target != END:
            graph.add_arc(arc.source, arc.target, 1.0 / fan_out[arc.source])
        elif i == 0 or i == count - 1:
            graph.add_arc(arc.source, arc.target, 1)
    return 0


def split_contexts(PhoneGraph graph, PhoneSet phones, bint one_sided=False):
    """Give every phone but the fillers one left and one right context. Paths keep their weights.

    `one_sided` is SphinxTrain's split, for parity. It copies fillers too, splits on the left only
    and takes the first successor for the right context, so dictionary order changes the result.
    """
    cdef PhoneGraph result = Splitter(graph, phones, ONE_SIDED if one_sided else SHARED_FILLERS).split()
    if one_sided:
        reweigh_as_sphinxtrain(result)
    return result


def split_for_alignment(PhoneGraph graph, PhoneSet phones):
    """Split as sphinx3_align does: fillers too, with the copies in the order of their contexts.

    The paths are those of `split_contexts`. But integer scores can tie, and this order breaks ties.
    """
    return Splitter(graph, phones, EVERY_NEIGHBOUR).split()

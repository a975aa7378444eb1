"""A triphone graph expanded to HMM states, which is what the trellis walks."""

cimport cython

from cytrain.buffers cimport allocate, ints
from cytrain.graph.phones cimport END, START, Arc, Node, new_graph
from cytrain.model.definition cimport BEGIN, INTERNAL, NO_PHONE


cdef int choose_unit(
    ModelDefinition definition, PhoneGraph graph, int index, bint internal_first
) except -1 nogil:
    """Back off from the triphone to its other word positions, and then to the CI phone."""
    cdef Node node = graph.nodes[index]
    cdef int position, unit
    if node.left == NO_PHONE:
        return node.phone
    unit = definition.find(node.phone, node.left, node.right, node.position)
    # With single pronunciations, SphinxTrain tries no other position for an utterance's last phone.
    if graph.multipron or index < graph.node_count - 1:
        if unit < 0 and internal_first:
            unit = definition.find(node.phone, node.left, node.right, INTERNAL)
        for position in range(BEGIN, INTERNAL + 1):
            if unit < 0:
                unit = definition.find(node.phone, node.left, node.right, position)
    return node.phone if unit < 0 else unit


def back_off(PhoneGraph graph, ModelDefinition definition):
    """Copy a triphone graph, giving each node the contexts and position of its unit."""
    cdef PhoneGraph result = new_graph(
        graph.node_count, graph.arc_count, graph.labels, graph.multipron
    )
    cdef const int* context
    cdef Node node
    cdef int i
    for i in range(graph.node_count):
        node = graph.nodes[i]
        context = &definition.contexts[4 * choose_unit(definition, graph, i, False)]
        node.left, node.right = context[1], context[2]
        if node.left != NO_PHONE:
            node.position = context[3]
        result.nodes[i] = node
    for i in range(graph.arc_count):
        result.add_arc(graph.arcs[i].source, graph.arcs[i].target, graph.arcs[i].weight)
    return result


@cython.final
cdef class StateGraph:
    """Each node becomes its emitting states and then a silent exit. The last state ends all paths.

    One StateGraph is reused for utterance after utterance, so that its memory is too.
    """

    def __init__(
        self, ModelDefinition definition, const float[::1] transitions, bint internal_first=False
    ):
        """`transitions` holds probabilities: matrix x emitting state x next state.

        For a missing triphone bw tries the word-internal one last, and sphinx3_align first.
        """
        self.internal_first = internal_first
        self.definition, self.transitions = definition, transitions
        self.units = ints(0)
        self.outgoing = allocate(0, sizeof(Link), "ifi")

    def node_of(self, int state):
        if not 0 <= state < self.state_count:
            raise IndexError(state)
        return self.states[state].node

    def unit_of(self, int node):
        if not 0 <= node < self.node_count:
            raise IndexError(node)
        return self.units[node]

    cpdef int expand(self, PhoneGraph phones) except -1 nogil:
        cdef int node
        self.node_count, self.arc_count = phones.node_count, phones.arc_count
        self.reserve()
        for node in range(phones.node_count):
            self.nodes[node] = phones.nodes[node]
            self.units[node] = choose_unit(self.definition, phones, node, self.internal_first)
        # Unless the last node is the one way out, one more silent state joins the ways.
        cdef Arc last = phones.arcs[phones.arc_count - 1]
        cdef bint joins_ends = (
            last.source != phones.node_count - 1 or last.weight != 1
            or phones.arcs[phones.arc_count - 2].target == END
        )
        self.lay_out_states(joins_ends)
        self.joining_state = self.state_count - 1 if joins_ends else -1
        self.link_states(phones, joins_ends)
        self.mirror_links()
        return 0

    cdef int reserve(self) except -1 nogil:
        cdef Py_ssize_t nodes = self.node_count, length = self.definition.states + 1
        cdef Py_ssize_t links = self.arc_count + nodes * length * (length - 1)
        if nodes >= self.units.shape[0]:
            with gil:
                self.nodes = allocate(2 * nodes, sizeof(Node), "iiiii")
                self.units, self.cursors = ints(2 * nodes), ints(2 * nodes * length + 2)
                self.states = allocate(2 * nodes * length + 2, sizeof(State), "iiiiii")
                self.starts = allocate(2 * nodes, sizeof(Link), "ifi")
        if links >= self.outgoing.shape[0]:
            with gil:
                self.outgoing = allocate(2 * links, sizeof(Link), "ifi")
                self.incoming = allocate(2 * links, sizeof(Link), "ifi")
        return 0

    cdef int lay_out_states(self, bint joins_ends) except -1 nogil:
        cdef int node, place, state = 0, emitting = self.definition.states
        for node in range(self.node_count):
            for place in range(emitting):
                self.states[state] = State(
                    self.definition.senones[self.units[node] * emitting + place],
                    self.definition.senones[self.nodes[node].phone * emitting + place],
                    node, 0, 0, 0,
                )
                state += 1
            self.states[state] = State(SILENT, SILENT, node, 0, 0, 0)
            state += 1
        self.state_count = state + joins_ends
        # The joining state, if there is one, and a sentinel that closes the last state's links.
        for place in range(2):
            self.states[state + place] = State(SILENT, SILENT, self.node_count - 1, 0, 0, 0)
        return 0

    cdef int add_link(self, int source, int target, float probability, int cell) except -1 nogil:
        """Append to a state's outgoing links, for which `cursors` holds the next free place."""
        self.outgoing[self.cursors[source]] = Link(target, probability, cell)
        self.cursors[source] += 1
        if self.states[target].senone != SILENT:
            self.states[source].first_silent_out = self.cursors[source]
        return 0

    cdef int link_states(self, PhoneGraph phones, bint joins_ends) except -1 nogil:
        cdef int i, state, target, cell, count, length = self.definition.states + 1
        cdef int node, place
        cdef Arc arc
        for state in range(self.state_count + 1):
            self.cursors[state] = 0
        for i in range(self.arc_count):
            arc = phones.arcs[i]
            if arc.source != START and (joins_ends or arc.target != END):
                self.cursors[(arc.source + 1) * length - 1] += 1

        # Links within phones are written at once. Exits get room for theirs, which follow.
        self.link_count = 0
        for state in range(self.state_count + 1):
            count = self.cursors[state]
            self.cursors[state] = self.link_count
            self.states[state].first_out = self.states[state].first_silent_out = self.link_count
            if self.states[state].senone != SILENT:
                node = self.states[state].node
                place = state - node * length
                cell = (self.definition.matrices[self.units[node]] * (length - 1) + place) * length
                for target in range(length):
                    if self.transitions[cell + target] > 0:
                        # SphinxTrain counts no transition that goes back.
                        self.add_link(
                            state, node * length + target, self.transitions[cell + target],
                            cell + target if target >= place else NO_CELL,
                        )
                        count += 1
            self.link_count += count

        self.start_count = 0
        for i in range(self.arc_count):
            arc = phones.arcs[i]
            target = self.state_count - 1 if arc.target == END else arc.target * length
            if arc.source == START:
                self.starts[self.start_count] = Link(target, arc.weight, NO_CELL)
                self.start_count += 1
            elif joins_ends or arc.target != END:
                self.add_link((arc.source + 1) * length - 1, target, arc.weight, NO_CELL)
        return 0

    cdef int mirror_links(self) except -1 nogil:
        """Sort the links by target, keeping them in the order of their sources."""
        cdef int i, state, total = 0
        cdef Link link
        for i in range(self.link_count):
            self.states[self.outgoing[i].state].first_in += 1
        for state in range(self.state_count + 1):
            self.cursors[state] = total
            total += self.states[state].first_in
            self.states[state].first_in = self.cursors[state]
        for state in range(self.state_count):
            for i in range(self.states[state].first_out, self.states[state + 1].first_out):
                link = self.outgoing[i]
                self.incoming[self.cursors[link.state]] = Link(state, link.probability, i)
                self.cursors[link.state] += 1
        return 0

    cpdef int fewest_frames(self) except -1 nogil:
        """Count the emitting states on the shortest path from a start to the end."""
        cdef int i, state, target, far = 1 << 30
        for state in range(self.state_count):
            self.cursors[state] = far
        for i in range(self.start_count):
            self.cursors[self.starts[i].state] = 1
        for state in range(self.state_count):
            for i in range(self.states[state].first_out, self.states[state + 1].first_out):
                target = self.outgoing[i].state
                self.cursors[target] = min(
                    self.cursors[target], self.cursors[state] + (self.states[target].senone != SILENT)
                )
        return self.cursors[self.state_count - 1]

    cdef double passes(self, int node, const float* link_counts) except -1 nogil:
        """Return a phone's posterior. A path leaves it once, so the links into its exit hold that."""
        cdef int i, state = (node + 1) * (self.definition.states + 1) - 1
        cdef double posterior = 0
        for i in range(self.states[state].first_in, self.states[state + 1].first_in):
            posterior += link_counts[self.incoming[i].reference]
        return posterior

    cdef bint fell_back(self, int node) except -1 nogil:
        """Tell whether a phone of speech found no triphone, in a model that has some."""
        cdef int phone = self.nodes[node].phone
        return (
            self.units[node] == phone and not self.definition.phones.fillers[phone]
            and self.definition.matrices.shape[0] > self.definition.phones.fillers.shape[0]
        )

cimport cython

from cytrain.graph.phones cimport Node, PhoneGraph
from cytrain.model.definition cimport ModelDefinition

cdef enum:
    SILENT = -1  # The senone of a state that emits nothing.
    NO_CELL = -1

cdef struct State:
    int senone
    int ci_senone
    int node
    # The state's links run from its own first to the next state's. Of the outgoing ones, those to
    # emitting states come first.
    int first_out
    int first_silent_out
    int first_in

cdef struct Link:
    int state  # The one at the far end.
    float probability
    # For an outgoing link, its cell in the transition matrices, if it has one.
    # For an incoming link, the index of its outgoing twin.
    int reference


@cython.final
cdef class StateGraph:
    cdef ModelDefinition definition
    cdef const float[::1] transitions
    cdef Node[::1] nodes
    cdef int node_count, arc_count
    cdef int[::1] units, cursors
    cdef State[::1] states
    cdef Link[::1] outgoing, incoming, starts
    cdef readonly int state_count
    cdef int link_count, start_count
    cdef bint internal_first
    cdef int joining_state  # The state that joins several ways out, or -1.

    cdef int reserve(self) except -1 nogil
    cdef int lay_out_states(self, bint joins_ends) except -1 nogil
    cdef int link_states(self, PhoneGraph phones, bint joins_ends) except -1 nogil
    cdef int mirror_links(self) except -1 nogil
    cdef int add_link(self, int source, int target, float probability, int cell) except -1 nogil
    cpdef int expand(self, PhoneGraph phones) except -1 nogil
    cpdef int fewest_frames(self) except -1 nogil
    cdef double passes(self, int node, const float* link_counts) except -1 nogil
    cdef bint fell_back(self, int node) except -1 nogil

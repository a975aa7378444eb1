cdef enum:
    # What an arc has in place of a node, if it enters or leaves the graph.
    START = -1
    END = -2

cdef struct Node:
    int phone
    int left  # The contexts are NO_PHONE until they are split, and for fillers.
    int right
    int position
    int label

cdef struct Arc:
    int source
    int target
    double weight


cdef class PhoneGraph:
    cdef Node[::1] nodes
    cdef Arc[::1] arcs
    cdef readonly int node_count, arc_count
    cdef readonly list labels
    cdef readonly bint multipron

    cdef int add_arc(self, int source, int target, double weight) except -1


cdef PhoneGraph new_graph(Py_ssize_t nodes, Py_ssize_t arcs, list labels, bint multipron)

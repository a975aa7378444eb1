"""The lines of a tree's file. Unpruned trees have one for nearly every state of every triphone."""

from array import array

cimport cython

from cytrain.buffers cimport ints


@cython.final
@cython.no_gc
cdef class Line:
    cdef int node, yes, no
    cdef double score
    cdef float count
    cdef str question


cdef Line parse_line(str text):
    cdef list words = text.split(None, 5)
    cdef Line line = Line.__new__(Line)
    if len(words) == 5 and words[1] == words[2] == "-":
        line.question = ""
    elif len(words) == 6:
        line.yes, line.no, line.question = int(words[1]), int(words[2]), words[5]
        if not line.question.isprintable():  # Tabs or no-break spaces, from an editor.
            line.question = " ".join(line.question.split())
    else:
        raise ValueError(text)
    line.node, line.score, line.count = int(words[0]), float(words[3]), float(words[4])
    return line


def parse_nodes(lines, str announced):
    """Return the fields of a Tree from numbered lines. Faults raise ValueError."""
    cdef dict nodes = {}
    cdef Line line
    for number, text in lines:
        try:
            line = parse_line(text)
        except (ValueError, OverflowError):
            raise ValueError(f"line {number} is not a node") from None
        if nodes.setdefault(line.node, line) is not line:
            raise ValueError(f"line {number} repeats node {line.node}")
    cdef Py_ssize_t size = len(nodes)
    if announced != str(size):
        raise ValueError(f"it has {size} of its {announced} nodes; is it truncated?")

    fields, questions = [array(code, [0]) * size for code in "iidf"], []
    cdef int[::1] ids = fields[0], no = fields[1]
    cdef double[::1] scores = fields[2]
    cdef float[::1] counts = fields[3]
    # The nodes whose yes side is being listed. Until it ends, `no` holds the no child's id.
    cdef int[::1] waiting = ints(size)
    cdef int node = 0, place = 0, depth = 0
    while True:
        line = nodes.pop(node, None)
        if line is None:
            raise ValueError(f"node {node} is missing, or is reached in two ways")
        ids[place], scores[place], counts[place] = node, line.score, line.count
        questions.append(line.question)
        if line.question:
            waiting[depth], no[place], node = place, line.no, line.yes
            depth += 1
        elif depth:
            depth -= 1
            node, no[waiting[depth]] = no[waiting[depth]], place + 1
        else:
            break
        place += 1
    if nodes:
        raise ValueError(f"node {next(iter(nodes))} cannot be reached from the root")
    return *fields, questions

"""Triphones packed into integers, so that sets of a hundred thousand are cheap to make and sort."""

from array import array

from cytrain.graph.phones cimport Node, PhoneGraph
from cytrain.model.definition cimport BEGIN, NO_PHONE, PhoneSet

from cytrain.formats.files import encode_text
from cytrain.formats.mdef import POSITIONS

cdef enum:
    PHONE_ROOM = 1024  # Above MAX_PHONES.
    POSITION_ROOM = 8


cpdef long long pack(long long phone, int left, int right, int position) noexcept:
    return ((phone * PHONE_ROOM + left) * PHONE_ROOM + right) * POSITION_ROOM + position


cpdef (int, int, int, int) unpack(long long triphone) noexcept:
    cdef long long phones = triphone // POSITION_ROOM
    return (
        phones // PHONE_ROOM // PHONE_ROOM,
        phones // PHONE_ROOM % PHONE_ROOM,
        phones % PHONE_ROOM,
        triphone % POSITION_ROOM,
    )


def combinations(phones, lefts, rights, int position):
    """Pack every choice of one phone, one left context and one right context."""
    cdef int phone, left, right
    return [
        pack(phone, left, right, position) for phone in phones for left in lefts for right in rights
    ]


def word_parts(pronunciations, PhoneSet phones):
    """Return the distinct packed phones of words, with the phone count for a context beyond them.

    Fillers are left out, and are silence to their neighbours.
    """
    cdef set parts = set()
    cdef tuple word
    cdef int phone, left, right, outside = len(phones.names)
    cdef Py_ssize_t place
    for word in pronunciations:
        left = outside
        for place in range(len(word)):
            phone = word[place]
            if phones.fillers[phone]:
                left = phones.silence
                continue
            right = outside
            if place + 1 < len(word):
                right = word[place + 1]
                right = phones.silence if phones.fillers[right] else right
            parts.add(pack(phone, left, right, 0))
            left = phone
    return parts


def count_nodes(PhoneGraph graph, list phone_counts, dict triphone_counts, bint parity):
    """Add the nodes of a triphone graph to the counts.

    SphinxTrain passes over the rest of a word that begins with a filler, though bw trains it.
    """
    cdef int index, passed_word = -1
    cdef Node node
    for index in range(graph.node_count):
        node = graph.nodes[index]
        if node.label == passed_word:
            continue
        phone_counts[node.phone] += 1
        if node.left != NO_PHONE:
            triphone = pack(node.phone, node.left, node.right, node.position)
            triphone_counts[triphone] = triphone_counts.get(triphone, 0) + 1
        elif parity and node.position == BEGIN:
            passed_word = node.label


def sorted_contexts(triphones, list names):
    """Return triphone x (phone, left, right, position), ordered by the bytes of their names."""
    cdef const int[::1] phone_at, phone_rank, position_at, position_rank
    phone_at, phone_rank = alphabetical(names)
    position_at, position_rank = alphabetical(POSITIONS)
    cdef int phone, left, right, position
    cdef list ranked = []
    for triphone in triphones:
        phone, left, right, position = unpack(triphone)
        if not (0 <= min(phone, left, right, position) and max(phone, left, right) < len(names)
                and position < position_at.shape[0]):
            raise ValueError("a triphone is not of this phone set")
        ranked.append(
            pack(phone_rank[phone], phone_rank[left], phone_rank[right], position_rank[position])
        )
    ranked.sort()

    result = array("i", [0]) * (4 * len(ranked))
    cdef int[::1] contexts = result
    cdef Py_ssize_t row
    for row in range(len(ranked)):
        phone, left, right, position = unpack(ranked[row])
        contexts[4 * row] = phone_at[phone]
        contexts[4 * row + 1] = phone_at[left]
        contexts[4 * row + 2] = phone_at[right]
        contexts[4 * row + 3] = position_at[position]
    return result


cdef tuple alphabetical(names):
    """Return the index at each rank, and the rank of each index."""
    encoded = [encode_text(name) for name in names]
    order = sorted(range(len(names)), key=encoded.__getitem__)
    return array("i", order), array("i", sorted(range(len(names)), key=order.__getitem__))

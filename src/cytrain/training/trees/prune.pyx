"""Cuts trees back together, always undoing the split that gained least."""

from array import array

cimport cython

from cytrain.buffers cimport floats, ints

from cytrain.formats.trees import Tree

cdef enum:
    ROOT = -1


def prune_trees(trees, Py_ssize_t senones, float least_count=0):
    """Leave at most `senones` leaves, or one a tree, and no split with a side below `least_count`."""
    cdef Forest forest = Forest(trees.values(), least_count)
    forest.cut_to(senones)
    return {name: forest.remains(tree, index) for index, (name, tree) in enumerate(trees.items())}


@cython.final
cdef class Forest:
    """The nodes of all trees, end to end. A twig is a node whose children are both leaves."""

    cdef int[::1] no, parents, heap
    cdef float[::1] gains
    cdef list starts
    cdef Py_ssize_t leaves, twigs

    def __init__(self, trees, float least_count):
        cdef int node, start = 0, size = sum([len(tree.no) for tree in trees])
        cdef const int[::1] no
        cdef const double[::1] scores
        cdef const float[::1] counts
        self.no, self.parents, self.heap, self.gains = ints(size), ints(size), ints(size), floats(size)
        self.starts = []
        for tree in trees:
            no, scores, counts = tree.no, tree.scores, tree.counts
            self.starts.append(start)
            self.parents[start] = ROOT
            self.leaves += 1
            for node in range(no.shape[0]):
                if no[node] == 0:
                    continue
                self.parents[start + node + 1] = self.parents[start + no[node]] = start + node
                if node and self.no[self.parents[start + node]] == 0:
                    continue
                if not (counts[node + 1] < least_count or counts[no[node]] < least_count):
                    self.no[start + node], self.gains[start + node] = start + no[node], scores[node]
                    self.leaves += 1
            start += no.shape[0]
        for node in range(size):
            self.offer(node)

    cdef void cut_to(self, Py_ssize_t leaves):
        cdef int node
        while self.leaves > leaves and self.twigs:
            node = self.take()
            self.no[node] = 0
            self.leaves -= 1
            if self.parents[node] != ROOT:
                self.offer(self.parents[node])

    # Gains of seven digits do tie, and then the heap's shape decides. So this is not heapq's.
    cdef void offer(self, int node):
        if self.no[node] == 0 or self.no[node + 1] or self.no[self.no[node]]:
            return
        cdef Py_ssize_t place = self.twigs
        self.twigs += 1
        while place and not self.gains[self.heap[(place - 1) // 2]] < self.gains[node]:
            self.heap[place] = self.heap[(place - 1) // 2]
            place = (place - 1) // 2
        self.heap[place] = node

    cdef int take(self):
        self.twigs -= 1
        cdef int least = self.heap[0], sinking = self.heap[self.twigs]
        cdef Py_ssize_t place = 0, child = 1
        while child < self.twigs:
            if child + 1 < self.twigs:
                child += self.gains[self.heap[child + 1]] < self.gains[self.heap[child]]
            if not self.gains[self.heap[child]] < self.gains[sinking]:
                break
            self.heap[place] = self.heap[child]
            place, child = child, 2 * child + 1
        self.heap[place] = sinking
        return least

    cdef object remains(self, tree, int index):
        """Copy what is left of a tree. Files have no score for a node that has become a leaf."""
        cdef int node, start = self.starts[index]
        kept, pending = [], [0]
        while pending:
            node = pending.pop()
            kept.append(node)
            if self.no[start + node]:
                pending += [tree.no[node], node + 1]
        places = {node: place for place, node in enumerate(kept)}
        pruned = Tree(array("i", range(len(kept))), array("i"), array("d"), array("f"), [])
        for node in kept:
            cut = tree.no[node] and not self.no[start + node]
            pruned.no.append(0 if cut else places[tree.no[node]])
            pruned.scores.append(0 if cut else tree.scores[node])
            pruned.counts.append(tree.counts[node])
            pruned.questions.append("" if cut else tree.questions[node])
        return pruned

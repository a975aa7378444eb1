"""Grows one tree, always splitting the leaf that gains most.

A node's question is compound. To find it, a small trial tree of simple questions is grown from the
node, and its leaves are put in two groups; the question is the paths that lead to one of the groups.
"""

from array import array

cimport cython
from libc.math cimport fabs, floor, log10, pow, rint
from libc.string cimport memcpy

from cytrain.buffers cimport allocate, floats, ints
from cytrain.training.trees.scorers cimport Scorer
from cytrain.training.trees.splits cimport NO_SPLIT, GroupSearch, QuestionSearch, Split

from cytrain.formats.trees import Tree, format_question

cdef enum:
    MIXED = -1
    POSITION_COLUMN = 3

# A node's members are a range of one array, with those of its yes child first.
cdef struct Node:
    int start
    int size
    int yes  # Its yes child, which the no child follows, or 0 in a leaf.
    int yes_size
    int choice  # In a trial tree, its question.
    int group  # In a trial tree, the group of all leaves under it, or MIXED.
    float count
    double gain
    double likelihood

cdef struct Limits:
    int least_splits
    int most_splits
    float threshold

cdef str NODE_LAYOUT = "iiiiiifdd"


def grow_tree(Scorer scorer, const int[::1] contexts, questions, simple, compound):
    """`contexts` is member x (phone, left, right, position), in the order of the scorer's rows."""
    cdef Grower grower = Grower(scorer, contexts, questions, simple, compound)
    cdef int nodes
    with nogil:
        nodes = grower.grow(&grower.nodes[0], grower.members.shape[0] - 1, grower.compound, False)
    return grower.tree(nodes, questions.labels)


@cython.final
cdef class Grower:
    cdef Scorer scorer
    cdef QuestionSearch asking
    cdef GroupSearch grouping
    cdef Limits simple, compound
    cdef Node[::1] nodes, trial
    cdef int[::1] members, trial_members, group_of, spare
    cdef float[::1] row
    cdef const int[::1] columns
    cdef const unsigned char[::1] accepted
    cdef int phones, values
    # Per node, its paths. A path is its length and then its steps, each 2 * question + negated.
    cdef int[::1] paths, steps
    cdef Py_ssize_t path_room

    def __init__(self, Scorer scorer, const int[::1] contexts, questions, simple, compound):
        cdef Py_ssize_t member, question, size = contexts.shape[0] // 4, asked = len(questions.labels)
        self.scorer, self.columns, self.accepted = scorer, questions.columns, questions.accepted
        self.phones, self.values = questions.phones, questions.values
        cdef unsigned char[::1] answers = allocate(size * asked, 1, "B")
        for member in range(size):
            for question in range(asked):
                answers[member * asked + question] = self.accepted[
                    question * self.values + contexts[4 * member + self.columns[question]]
                ]
        self.simple = Limits(simple.least_splits, simple.most_splits, simple.threshold)
        self.compound = Limits(compound.least_splits, compound.most_splits, compound.threshold)
        cdef int leaves = self.simple.most_splits + 1
        self.asking = QuestionSearch(scorer, answers, size, asked)
        self.grouping = GroupSearch(scorer, leaves)
        self.nodes = allocate(2 * min(size, self.compound.most_splits) + 1, sizeof(Node), NODE_LAYOUT)
        self.trial = allocate(2 * leaves, sizeof(Node), NODE_LAYOUT)
        self.members = array("i", range(size + 1))  # One more, so that it is never empty.
        self.trial_members, self.group_of, self.spare = ints(size), ints(size), ints(size)
        self.row = floats(scorer.width)
        self.path_room = leaves * leaves + 1
        self.paths, self.steps = ints(self.nodes.shape[0] * self.path_room), ints(leaves)

    cdef int grow(self, Node* nodes, int size, Limits limits, bint trial) noexcept nogil:
        """Grow the tree itself or a trial tree, and count its nodes."""
        cdef int done, index, count = 1
        cdef Node* best
        self.open(nodes, 0, 0, size, trial, limits.most_splits > 0)
        for done in range(limits.most_splits):
            best = NULL
            for index in range(count):
                if nodes[index].yes == 0 and nodes[index].gain > 0 and beats(&nodes[index], best):
                    best = &nodes[index]
            if best == NULL:
                break
            if done > limits.least_splits and best.gain < limits.threshold * best.likelihood:
                break
            if trial:
                self.apply_question(best)
            best.yes = count
            self.open(nodes, count, best.start, best.yes_size, trial, done + 1 < limits.most_splits)
            self.open(
                nodes, count + 1, best.start + best.yes_size, best.size - best.yes_size, trial,
                done + 1 < limits.most_splits,
            )
            count += 2
        return count

    cdef void open(
        self, Node* nodes, int index, int start, int size, bint trial, bint may_split
    ) noexcept nogil:
        """Make a leaf, and find how it would be split."""
        cdef Node* node = nodes + index
        cdef int* members = &self.trial_members[start] if trial else &self.members[start]
        cdef Split split
        node[0] = Node(start, size, 0, 0, NO_SPLIT, MIXED, 0, 0, 0)
        if not trial or self.simple.threshold != 0:
            self.scorer.pool(members, size, &self.row[0])
            node.count = self.scorer.occupancy(&self.row[0])
            node.likelihood = self.scorer.likelihood(&self.row[0])
        if size < 2 or not may_split:
            return
        if trial:
            split = self.asking.best(members, size)
            node.choice, node.gain = split.choice, split.gain
        else:
            self.find_compound_question(node, &self.paths[index * self.path_room])

    cdef void apply_question(self, Node* node) noexcept nogil:
        cdef int* members = &self.trial_members[node.start]
        node.yes_size = self.asking.divide(members, node.size, node.choice)
        memcpy(members, &self.asking.yes[0], node.yes_size * sizeof(int))
        memcpy(members + node.yes_size, &self.asking.no[0], (node.size - node.yes_size) * sizeof(int))

    cdef void find_compound_question(self, Node* node, int* paths) noexcept nogil:
        """Set the node's gain and paths, and put the members that they accept first."""
        cdef int* members = &self.members[node.start]
        memcpy(&self.trial_members[0], members, node.size * sizeof(int))
        if self.grow(&self.trial[0], node.size, self.simple, True) == 1:
            return
        self.add_leaves(0)
        cdef Split split = self.grouping.best()
        if split.choice == NO_SPLIT:
            return
        node.gain = split.gain
        self.assign_groups(0, split.choice)
        cdef int i, group = self.count_paths(0, 0) > self.count_paths(0, 1)
        self.write_paths(0, group, 0, paths)
        for i in range(node.size):
            if self.group_of[members[i]] == group:
                members[node.yes_size] = members[i]
                node.yes_size += 1
            else:
                self.spare[i - node.yes_size] = members[i]
        memcpy(members + node.yes_size, &self.spare[0], (node.size - node.yes_size) * sizeof(int))

    cdef void add_leaves(self, int index) noexcept nogil:
        cdef Node* node = &self.trial[index]
        if node.yes:
            self.add_leaves(node.yes)
            self.add_leaves(node.yes + 1)
        else:
            self.grouping.add_leaf(&self.trial_members[node.start], node.size)

    cdef int assign_groups(self, int index, int bits) noexcept nogil:
        """Give each leaf under a node the next of the bits, and return those that are left."""
        cdef Node* node = &self.trial[index]
        cdef int i
        if node.yes == 0:
            node.group = bits & 1
            for i in range(node.start, node.start + node.size):
                self.group_of[self.trial_members[i]] = node.group
            return bits >> 1
        bits = self.assign_groups(node.yes + 1, self.assign_groups(node.yes, bits))
        if self.trial[node.yes].group == self.trial[node.yes + 1].group:
            node.group = self.trial[node.yes].group
        return bits

    cdef int count_paths(self, int index, int group) noexcept nogil:
        cdef Node* node = &self.trial[index]
        if node.group != MIXED:
            return node.group == group
        return self.count_paths(node.yes, group) + self.count_paths(node.yes + 1, group)

    cdef int* write_paths(self, int index, int group, int depth, int* path) noexcept nogil:
        """Write the paths to a group, less the steps that others imply. Return where they end."""
        cdef Node* node = &self.trial[index]
        cdef int negated, step
        if node.group == MIXED:
            for negated in range(2):
                self.steps[depth] = 2 * node.choice + negated
                path = self.write_paths(node.yes + negated, group, depth + 1, path)
        elif node.group == group:
            for step in range(depth):
                # Only a later step can be the narrower, for it went on to divide the members.
                if not self.implied(self.steps[step], step + 1, depth):
                    path[0] += 1
                    path[path[0]] = self.steps[step]
            path += path[0] + 1
        return path

    cdef bint implied(self, int step, int first, int last) noexcept nogil:
        cdef int other, phone, i, column = self.columns[step // 2]
        for i in range(first, last):
            other = self.steps[i]
            if column == POSITION_COLUMN or self.columns[other // 2] != column:
                continue
            for phone in range(self.phones):
                if self.accepts(other, phone) and not self.accepts(step, phone):
                    break
            else:
                return True
        return False

    cdef inline bint accepts(self, int step, int phone) noexcept nogil:
        return self.accepted[step // 2 * self.values + phone] != step % 2

    cdef object tree(self, int size, list labels):
        tree = Tree(
            array("i", [0]) * size, array("i", [0]) * size, array("d", [0]) * size,
            array("f", [0]) * size, [""] * size,
        )
        cdef int[::1] ids = tree.ids, no = tree.no
        cdef double[::1] scores = tree.scores
        cdef float[::1] counts = tree.counts
        cdef list questions = tree.questions, pending = [(0, -1)]
        cdef int place, index, parent
        cdef Node* node
        for place in range(size):
            index, parent = pending.pop()
            node = &self.nodes[index]
            if parent >= 0:
                no[parent] = place
            ids[place], counts[place] = index, as_written(node.count)
            scores[place] = as_written(node.gain if node.yes else node.likelihood)
            if node.yes:
                questions[place] = self.question(&self.paths[index * self.path_room], labels)
                pending += [(node.yes + 1, place), (node.yes, -1)]
        return tree

    cdef str question(self, const int* path, list labels):
        paths = []
        while path[0]:
            paths.append([labels[step // 2][step % 2] for step in path[1:path[0] + 1]])
            path += path[0] + 1
        return format_question(paths)


cdef inline bint beats(const Node* node, const Node* best) noexcept nogil:
    """Ties go to the leaf that is later in the tree."""
    return best == NULL or node.gain > best.gain or node.gain == best.gain and node.start > best.start


cdef double as_written(double value):
    """Round to the seven digits of a tree's file, so that pruning sees the same with or without it."""
    cdef double scale, scaled
    if 1e-5 < fabs(value) < 1e7:
        scale = pow(10, 6 - floor(log10(fabs(value))))
        scaled = value * scale
        if fabs(scaled - rint(scaled)) < 0.4999:
            return rint(scaled) / scale
    return float("%e" % value) if value == value else value

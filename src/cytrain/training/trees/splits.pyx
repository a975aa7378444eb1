"""The two searches: for the best single question, and for the best two groups of leaves."""

from libc.math cimport INFINITY
from libc.string cimport memcmp, memcpy, memset

from cytrain.buffers cimport allocate, doubles, floats, ints
from cytrain.training.trees.loops cimport OVERRUN
from cytrain.training.trees.scorers cimport ASKING, REGROUPING

cdef extern from * nogil:
    int popcount "__builtin_popcount"(unsigned int)

cdef enum:
    PATTERN_BITS = 64
    MEMORY_PER_MEMBER = 96  # In ints. Sets beyond that are searched again.

cdef uint64_t SCRAMBLE = 0x9E3779B97F4A7C15ULL
cdef double HOPELESS = -1e50


cdef class QuestionSearch:
    def __init__(self, Scorer scorer, answers, Py_ssize_t members, Py_ssize_t questions):
        """`answers` is member x question, each 0 or 1."""
        self.scorer, self.answers, self.questions = scorer, answers, questions
        self.patterns = allocate(questions, sizeof(uint64_t), "Q")
        self.seen = allocate(2 << int(questions).bit_length(), sizeof(uint64_t), "Q")
        self.candidates, self.estimates = ints(questions), doubles(questions)
        self.yes, self.no = ints(members), ints(members)
        self.rows, self.terms = floats(2 * scorer.width + OVERRUN), doubles(2 * scorer.states)
        # A slot holds where in `remembered` a set is: its size, its best question, its members.
        self.slots = ints(16 << int(members).bit_length())
        self.remembered_gains = doubles(self.slots.shape[0])
        self.remembered, self.used = ints(MEMORY_PER_MEMBER * members), 1

    cdef Split best(self, const int* members, int count) noexcept nogil:
        """The trial trees of a node and of its children have many sets in common."""
        if count < 2:
            return Split(NO_SPLIT, 0)
        cdef uint64_t key = 0
        cdef int i
        for i in range(count):
            key = (key + members[i] + 1) * SCRAMBLE
        cdef Py_ssize_t slot = (key >> 32) & (self.slots.shape[0] - 1)
        cdef int* entry = &self.remembered[self.slots[slot]]
        if entry[0] == count and memcmp(entry + 2, members, count * sizeof(int)) == 0:
            return Split(entry[1], self.remembered_gains[slot])
        cdef Split split = self.search(members, count)
        if self.used + count + 2 <= self.remembered.shape[0]:
            entry = &self.remembered[self.used]
            entry[0], entry[1] = count, split.choice
            memcpy(entry + 2, members, count * sizeof(int))
            self.slots[slot], self.remembered_gains[slot] = self.used, split.gain
            self.used += count + 2
        return split

    cdef Split search(self, const int* members, int count) noexcept nogil:
        cdef float* yes = &self.rows[0]
        cdef float* no = yes + self.scorer.width
        cdef double* terms = &self.terms[0]
        cdef double gain, top = -INFINITY
        cdef int i, candidates = self.list_candidates(members, count)
        for i in range(candidates):
            self.estimates[i] = -INFINITY
            if self.pool_sides(members, count, self.candidates[i]):
                self.estimates[i] = self.scorer.estimate(yes, ASKING) + self.scorer.estimate(no, ASKING)
                top = max(top, self.estimates[i])
        cdef Split best = Split(NO_SPLIT, HOPELESS)
        if top == -INFINITY:
            return best

        self.scorer.pool(members, count, yes)
        cdef double baseline = self.scorer.baseline(yes, ASKING)
        cdef double least = top - self.scorer.begin(yes, count, ASKING)
        for i in range(candidates):
            if self.estimates[i] >= least:
                self.pool_sides(members, count, self.candidates[i])
                self.scorer.score(yes, ASKING, terms)
                self.scorer.score(no, ASKING, terms + self.scorer.states)
                gain = self.scorer.combine(terms, terms + self.scorer.states, ASKING) - baseline
                if gain > best.gain:
                    best = Split(self.candidates[i], gain)
        return best

    cdef int list_candidates(self, const int* members, int count) noexcept nogil:
        """Leave out questions that divide a small set as an earlier one does: they can only tie."""
        cdef int question, found = 0
        if count > PATTERN_BITS:
            for question in range(self.questions):
                self.candidates[question] = question
            return self.questions
        self.scorer.loops.answer_bits(
            &self.answers[0], self.questions, members, count, &self.patterns[0]
        )
        cdef uint64_t* seen = &self.seen[0]
        cdef uint64_t pattern, slot, mask = self.seen.shape[0] - 1
        memset(seen, 0, (mask + 1) * sizeof(uint64_t))
        for question in range(self.questions):
            pattern = self.patterns[question]
            slot = (pattern * SCRAMBLE >> 44) & mask
            while seen[slot] != pattern and seen[slot] != 0:
                slot = (slot + 1) & mask
            self.candidates[found] = question
            found += seen[slot] != pattern
            seen[slot] = pattern
        return found

    cdef int divide(self, const int* members, int count, int question) noexcept nogil:
        """List the members in `yes` and `no`, in order, and count the first."""
        cdef const unsigned char* answers = &self.answers[question]
        cdef int* yes = &self.yes[0]
        cdef int* no = &self.no[0]
        cdef Py_ssize_t i, agreed = 0
        for i in range(count):
            yes[agreed] = no[i - agreed] = members[i]
            agreed += answers[members[i] * self.questions]
        return agreed

    cdef bint pool_sides(self, const int* members, int count, int question) noexcept nogil:
        cdef int agreed = self.divide(members, count, question)
        if agreed == 0 or agreed == count:
            return False
        self.scorer.pool(&self.yes[0], agreed, &self.rows[0])
        self.scorer.pool(&self.no[0], count - agreed, &self.rows[self.scorer.width])
        return True


cdef inline bint comes_first(int group, int other) noexcept nogil:
    """Ties go to the smaller group, and then to the one with the earlier leaves."""
    if popcount(group) != popcount(other):
        return popcount(group) < popcount(other)
    cdef int difference = group ^ other
    return group & difference & -difference != 0


cdef class GroupSearch:
    def __init__(self, Scorer scorer, int most_leaves):
        self.scorer = scorer
        self.rows = floats(most_leaves * scorer.width)
        self.sums = floats((most_leaves + 1) * scorer.width + OVERRUN)  # The first stays zero.
        self.estimates, self.terms = doubles(1 << most_leaves), doubles(2 * scorer.states)

    cdef void add_leaf(self, const int* members, int count) noexcept nogil:
        cdef float* row = &self.rows[self.leaves * self.scorer.width]
        self.scorer.pool(members, count, row)
        self.scorer.settle(row)
        self.leaves += 1

    cdef Split best(self) noexcept nogil:
        """Try every way to divide the leaves that were added, and forget them."""
        cdef int group, rest, everything = (1 << self.leaves) - 1
        cdef double gain, top = -INFINITY
        self.estimate_supersets(0, 0, &self.sums[0])
        for group in range(1, everything // 2 + 1):
            self.estimates[group] += self.estimates[everything - group]
            top = max(top, self.estimates[group])

        cdef const float* whole = self.pool(everything)
        cdef double baseline = self.scorer.baseline(whole, REGROUPING)
        cdef double least = top - self.scorer.begin(whole, self.leaves, REGROUPING)
        cdef double* inside = &self.terms[0]
        cdef double* outside = inside + self.scorer.states
        cdef Split best = Split(NO_SPLIT, HOPELESS)
        for rest in range(1, everything // 2 + 1):
            if self.estimates[rest] < least:
                continue
            group = rest
            self.scorer.score(self.pool(group), REGROUPING, inside)
            self.scorer.score(self.pool(everything - group), REGROUPING, outside)
            for _ in range(2):  # Rounding can favour either side as the first.
                gain = self.scorer.combine(inside, outside, REGROUPING) - baseline
                if gain > best.gain or gain == best.gain and comes_first(group, best.choice):
                    best = Split(group, gain)
                group, inside, outside = everything - group, outside, inside
        self.leaves = 0
        return best

    cdef void estimate_supersets(self, int group, int first, float* row) noexcept nogil:
        """Extend a group, whose sum is `row`, by leaves from `first` on: one addition each."""
        cdef Py_ssize_t width = self.scorer.width
        cdef int leaf
        for leaf in range(first, self.leaves):
            self.scorer.loops.add_pair(row, &self.rows[leaf * width], width, row + width)
            self.estimates[group | 1 << leaf] = self.scorer.estimate(row + width, REGROUPING)
            self.estimate_supersets(group | 1 << leaf, leaf + 1, row + width)

    cdef const float* pool(self, int group) noexcept nogil:
        cdef int[32] chosen
        cdef int leaf, count = 0
        for leaf in range(self.leaves):
            chosen[count] = leaf
            count += group >> leaf & 1
        cdef float* row = &self.sums[self.scorer.width]
        self.scorer.loops.add_rows(&self.rows[0], self.scorer.width, chosen, count, row)
        return row

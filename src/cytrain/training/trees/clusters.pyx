"""Merges and divides sets of phones by the likelihood that is lost when two sets become one.

A set is a row: a count, means and variances, or else the counts of every stream's densities.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY, log, log2
from libc.string cimport memcpy, memset

from cytrain.buffers cimport doubles, floats
from cytrain.training.trees.loops cimport TreeLoops
from cytrain.training.trees.mixtures cimport Mixtures, from_moments, raise_to, to_moments

from cytrain.cpu import import_kernels


cdef inline double x_log_x(float x) noexcept nogil:
    return x * log(x) if x != 0 else 0


@cython.final
cdef class PhoneClusters:
    cdef bint continuous
    cdef float floor
    cdef Py_ssize_t width, length, streams
    cdef float[::1] rows, merged
    cdef const TreeLoops* loops

    def __init__(self, Mixtures mixtures, senones):
        """Take one senone per phone. A phone whose senone is None has counts of zero."""
        self.continuous, self.floor, self.streams = mixtures.continuous, mixtures.floor, mixtures.streams
        self.length = sum(mixtures.lengths) if self.continuous else mixtures.densities
        self.width = 2 * self.length + 2 if self.continuous else self.streams * self.length
        self.rows, self.merged = floats(len(senones) * self.width), floats(self.width)
        kernels = import_kernels("cytrain.training.trees.loops_simd")
        self.loops = <const TreeLoops*>PyCapsule_GetPointer(kernels.LOOPS, NULL)
        cdef float* row
        cdef float* mean
        cdef Py_ssize_t phone
        for phone, senone in enumerate(senones):
            row = &self.rows[phone * self.width]
            if senone is None:
                continue
            if not self.continuous:
                memcpy(row, mixtures.counts(senone, 0), self.width * sizeof(float))
                continue
            for stream in reversed(range(self.streams)):  # So the first stream's count is kept.
                mean = row + 1 + mixtures.mean_starts[stream]
                row[0] = mixtures.merge(senone, stream, mean, mean + self.length)
            self.finish(row)

    def agglomerate(self, phones, Py_ssize_t wanted):
        """Merge the closest sets until `wanted` are left. Each new set goes to the end."""
        cdef Py_ssize_t a, b, i, j, size = len(phones)
        groups = [(phone,) for phone in phones]
        if size <= wanted:
            return groups
        cdef float[::1] rows = floats(2 * size * self.width), losses = floats(4 * size * size)
        cdef float least
        cdef list live = []
        for b in range(2 * size - wanted):
            if b < size:
                i = phones[b]
                memcpy(&rows[b * self.width], &self.rows[i * self.width], self.width * sizeof(float))
            else:
                least, closest = 1e32, (live[0], live[1])
                for place, i in enumerate(live):
                    for j in live[place + 1:]:
                        if losses[2 * size * i + j] < least:
                            least, closest = losses[2 * size * i + j], (i, j)
                i, j = closest
                self.merge(&rows[i * self.width], &rows[j * self.width], &rows[b * self.width])
                groups.append(groups[i] + groups[j])
                live.remove(i)
                live.remove(j)
            for a in live:
                losses[2 * size * a + b] = self.loss(&rows[a * self.width], &rows[b * self.width])
            live.append(b)
        return [groups[i] for i in live]

    def divide(self, groups):
        """Try every division of the groups in two. Return the best one's gain and its two sides."""
        cdef Py_ssize_t i, phone, count = len(groups), width = self.width
        cdef float[::1] rows = floats((count + 3) * width)
        cdef float* sides = &rows[count * width]
        cdef float* member = sides + 2 * width
        for i in range(count):
            for phone in groups[i]:
                memcpy(member, &self.rows[phone * width], width * sizeof(float))
                self.weigh(member)
                self.add(member, &rows[i * width])
            self.normalise(&rows[i * width])
            self.weigh(&rows[i * width])

        cdef int division, best = 1
        cdef float gain, best_gain = -1e30
        cdef double[::1] estimates = doubles(1 << (count - 1))
        cdef double hopeless = -INFINITY
        if not self.continuous:
            hopeless = self.estimate_divisions(&rows[0], count, sides, &estimates[0])
        with nogil:
            for division in range(1, 1 << (count - 1)):
                if estimates[division] < hopeless:
                    continue
                self.deal(&rows[0], count, division, sides)
                for i in range(2):
                    self.normalise(sides + i * width)
                    self.finish(sides + i * width)
                gain = self.loss(sides, sides + width)
                if gain > best_gain:
                    best, best_gain = division, gain
        left, right = (), ()
        for i in range(count):
            if best >> i & 1:
                left += groups[i]
            else:
                right += groups[i]
        return best_gain, left, right

    cdef inline void deal(
        self, const float* rows, Py_ssize_t count, int division, float* sides
    ) noexcept nogil:
        """Add each row to the side that its bit of `division` names."""
        cdef Py_ssize_t i
        cdef float* side
        memset(sides, 0, 2 * self.width * sizeof(float))
        for i in range(count):
            side = sides if division >> i & 1 else sides + self.width
            self.loops.add_pair(side, rows + i * self.width, self.width, side)

    cdef double estimate_divisions(
        self, const float* rows, Py_ssize_t count, float* sides, double* estimates
    ):
        """Estimate each gain in bits, but for a constant, with cheap logarithms.

        Return the estimate below which a division cannot be the best.
        """
        cdef Py_ssize_t i, stream, side, streams = self.streams, length = self.length
        cdef double[::1] totals = doubles(count * streams)
        cdef double frames, all_frames = 0, best = -INFINITY
        cdef int division
        for i in range(count * self.width):
            totals[i // length] += rows[i]
            all_frames += rows[i]
        if not 1e-10 < all_frames < 1e30:
            return -INFINITY
        with nogil:
            for division in range(1, 1 << (count - 1)):
                self.deal(rows, count, division, sides)
                for side in range(2):
                    for stream in range(streams):
                        frames = 0
                        for i in range(count):
                            if (division >> i & 1) != side:
                                frames += totals[i * streams + stream]
                        if frames > 1e-20:
                            estimates[division] += frames * self.loops.sum_p_log2_p(
                                sides + side * self.width + stream * length, length, frames
                            )
                best = max(best, estimates[division])
        # The estimate's own error, and then the rounding of SphinxTrain's single-precision sums.
        cdef double error = 2e-5 + 1e-7 * length
        error += FLT_EPSILON * (self.width + length + (count + 2) * (log2(length) + 100))
        return best - 2 * error * all_frames

    cdef inline void weigh(self, float* row) noexcept nogil:
        """Put a row in the form that can be added."""
        if self.continuous:
            to_moments(row[0], row + 1, self.length)

    cdef inline void normalise(self, float* row) noexcept nogil:
        if self.continuous:
            from_moments(row[0], row + 1, self.length)

    cdef inline void add(self, const float* row, float* total) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.width):
            total[k] += row[k]

    cdef void finish(self, float* row) noexcept nogil:
        """Keep a Gaussian's log determinant at the end of its row."""
        cdef Py_ssize_t k
        cdef float logs = 0
        if self.continuous:
            for k in range(self.length):
                logs += <float>log(row[1 + self.length + k])
            row[self.width - 1] = logs

    cdef void merge(self, const float* a, const float* b, float* both) noexcept nogil:
        cdef Py_ssize_t k, length = self.length
        if not self.continuous:
            memcpy(both, a, self.width * sizeof(float))
            self.add(b, both)
            return
        both[0] = a[0] + b[0]
        for k in range(1, length + 1):
            both[k] = a[0] * a[k] + b[0] * b[k]
            both[length + k] = (
                a[0] * (a[length + k] + a[k] * a[k]) + b[0] * (b[length + k] + b[k] * b[k])
            )
        self.normalise(both)
        raise_to(self.floor, both + 1 + length, length)
        self.finish(both)

    cdef float loss(self, const float* a, const float* b) noexcept nogil:
        cdef Py_ssize_t stream, k, last = self.width - 1
        cdef float* both = &self.merged[0]
        if self.continuous:
            self.merge(a, b, both)
            return 0.5 * (both[0] * both[last] - b[0] * b[last] - a[0] * a[last])
        cdef float a_total, b_total, lost = 0
        for stream in range(self.streams):
            a_total = b_total = 0
            for k in range(stream * self.length, (stream + 1) * self.length):
                a_total += a[k]
                b_total += b[k]
                lost += x_log_x(a[k]) + x_log_x(b[k]) - x_log_x(a[k] + b[k])
            lost -= x_log_x(a_total) + x_log_x(b_total) - x_log_x(a_total + b_total)
        return lost

"""The arithmetic of deleted interpolation, one senone at a time. See interpolation.py."""

cimport cython
from libc.math cimport fabs

from cytrain.buffers cimport doubles
from cytrain.formats.numbers cimport total

cdef float TINY = 1.2e-38  # Smaller counts and probabilities are left out.
cdef double SETTLED = 1e-4  # The most that a share may change in the last round.

cdef enum:
    STRIP = 64  # Terms whose divisions are done together, before they are summed in order.

cdef struct Shares:
    float uniform
    float ci
    float cd


cdef inline double credit(double part, double scale, double count) noexcept nogil:
    return part * scale * count if part > TINY else 0


cdef bint reestimate(
    Shares* shares, float even, const double* counts, const double* ci, const double* cd,
    Py_ssize_t terms,
) noexcept nogil:
    """Divide held-out counts among the three predictions of each. Tell whether shares have settled."""
    cdef Shares old = shares[0]
    cdef double[STRIP] for_uniform, for_ci, for_cd
    cdef double by_uniform = old.uniform * even, by_ci, by_cd, scale
    cdef double uniform_total = 0, ci_total = 0, cd_total = 0
    cdef Py_ssize_t i, length, start = 0
    while start < terms:
        length = min(<Py_ssize_t>STRIP, terms - start)
        for i in range(length):
            by_ci, by_cd = old.ci * ci[start + i], old.cd * cd[start + i]
            scale = 1.0 / (by_uniform + by_ci + by_cd)
            for_uniform[i] = credit(by_uniform, scale, counts[start + i])
            for_ci[i] = credit(by_ci, scale, counts[start + i])
            for_cd[i] = credit(by_cd, scale, counts[start + i])
        for i in range(length):
            uniform_total += for_uniform[i]
            ci_total += for_ci[i]
            cd_total += for_cd[i]
        start += STRIP
    scale = uniform_total + ci_total + cd_total
    if not scale > TINY:
        shares.uniform = shares.ci = shares.cd = 1.0 / 3
        return True
    scale = 1.0 / scale
    shares.uniform, shares.ci, shares.cd = uniform_total * scale, ci_total * scale, cd_total * scale
    return max(
        fabs(old.uniform - shares.uniform), fabs(old.ci - shares.ci), fabs(old.cd - shares.cd)
    ) <= SETTLED


@cython.final
cdef class Interpolator:
    """Writes senones' rows of `weights`. Different senones may be done on different threads."""

    cdef const float[::1] first, second
    cdef float[::1] weights
    cdef double[::1] scales  # senone x (first half, second half, both): one over the count, or 0.
    cdef Py_ssize_t densities, width
    cdef float even

    def __init__(self, first, second, weights):
        cdef Py_ssize_t senone, senones = first.shape[0]
        cdef double in_first, in_second
        self.first, self.second, self.weights = first.values, second.values, weights.values
        self.densities, self.width = first.shape[2], first.shape[1] * first.shape[2]
        self.even, self.scales = 1.0 / self.densities, doubles(3 * senones)
        for senone in range(senones):
            in_first = total(&self.first[senone * self.width], self.densities)
            in_second = total(&self.second[senone * self.width], self.densities)
            if in_first > 0 and in_second > 0:
                self.scales[3 * senone] = 1.0 / in_first
                self.scales[3 * senone + 1] = 1.0 / in_second
                self.scales[3 * senone + 2] = 1.0 / (in_first + in_second)

    def counts(self, Py_ssize_t senone):
        """Return the count in each half and in both; zeros unless each half has some."""
        return tuple([scale and 1 / scale for scale in self.scales[3 * senone:3 * senone + 3]])

    def smooth_ci(self, Py_ssize_t senone, float own_share):
        cdef float rest = 1.0 - own_share
        cdef double spread
        cdef Py_ssize_t i, start
        for start in range(senone * self.width, (senone + 1) * self.width, self.densities):
            for i in range(start, start + self.densities):
                self.weights[i] = self.first[i] + self.second[i]
            spread = total(&self.weights[start], self.densities) * (self.even * rest)
            for i in range(start, start + self.densities):
                self.weights[i] = self.weights[i] * own_share + spread

    def fit(self, Py_ssize_t senone, const int[::1] parents, int most_rounds):
        """Return the shares under which each half best predicts the other, and if they settled."""
        cdef Py_ssize_t half, parent, i, terms = 0, room = 2 * parents.shape[0] * self.width + 1
        cdef double[::1] columns = doubles(3 * room)
        cdef double* counts = &columns[0]
        cdef double* ci = counts + room
        cdef double* cd = ci + room
        cdef const float* known
        cdef const float* held_out
        cdef Shares shares = Shares(0.1, 0.3, 0.6)
        cdef bint settled = False
        with nogil:
            for half in range(2):
                known = &self.second[0] if half else &self.first[0]
                held_out = &self.first[0] if half else &self.second[0]
                for parent in range(parents.shape[0]):
                    for i in range(self.width):
                        counts[terms] = held_out[senone * self.width + i]
                        ci[terms] = self.probability(known, half, parents[parent], i)
                        cd[terms] = self.probability(known, half, senone, i)
                        terms += counts[terms] > TINY
            while most_rounds > 0 and not settled:
                settled = reestimate(&shares, self.even, counts, ci, cd, terms)
                most_rounds -= 1
        return (shares.uniform, shares.ci, shares.cd), settled

    cdef inline double probability(
        self, const float* counts, Py_ssize_t half, Py_ssize_t senone, Py_ssize_t i
    ) noexcept nogil:
        return counts[senone * self.width + i] * self.scales[3 * senone + half]

    def mix(self, Py_ssize_t senone, dict parents, shares):
        """`parents` gives each CI senone the number of this senone's states that it stands for."""
        cdef float uniform = shares[0], ci = shares[1], cd = shares[2], states = sum(parents.values())
        cdef float* row = &self.weights[senone * self.width]
        cdef Py_ssize_t i, parent
        cdef double uses
        for parent, uses in parents.items():
            for i in range(self.width):
                row[i] += uses * (
                    self.part(cd, senone, i) + self.part(ci, parent, i) + uniform * self.even
                )
        for i in range(self.width):
            row[i] = row[i] / states if states else self.even

    cdef inline double part(self, float share, Py_ssize_t senone, Py_ssize_t i) noexcept nogil:
        cdef float count = self.first[senone * self.width + i] + self.second[senone * self.width + i]
        return share * count * self.scales[3 * senone + 2] if count > TINY else 0

"""A new model whose every unit starts from the same triphone of another, or else from its phone."""

from array import array

from libc.string cimport memcpy

from cytrain.buffers cimport ints
from cytrain.model.definition cimport ModelDefinition

from cytrain.errors import InputError
from cytrain.formats.tables import Table, zeros
from cytrain.model.acoustic import AcousticModel, senone_map
from cytrain.model.sizes import check_size


cdef class Links:
    """The pairs of a target and a source that have been met."""

    cdef int[::1] first  # By target: 1 + its first source. Most targets have no other.
    cdef set others

    def __init__(self, Py_ssize_t targets):
        self.first, self.others = ints(targets), set()

    cdef inline bint is_new(self, int target, int source) except -1:
        if self.first[target] == source + 1:
            return False
        if self.first[target] == 0:
            self.first[target] = source + 1
            return True
        cdef Py_ssize_t known = len(self.others)
        self.others.add(<long long>target << 32 | source)
        return len(self.others) > known


cdef class Rows:
    """A new flat array whose rows are made from those of an old one."""

    cdef object values
    cdef float[::1] new
    cdef const float[::1] old
    cdef Py_ssize_t length

    def __init__(self, old, Py_ssize_t old_rows, Py_ssize_t new_rows):
        self.old, self.length = old, len(old) // old_rows
        self.values = zeros(check_size(new_rows * self.length))
        self.new = self.values

    cdef int copy(self, Py_ssize_t target, Py_ssize_t source) except -1:
        memcpy(
            &self.new[target * self.length],
            &self.old[source * self.length],
            self.length * sizeof(float),
        )
        return 0

    cdef int add(self, Py_ssize_t target, Py_ssize_t source) except -1:
        cdef Py_ssize_t i
        for i in range(self.length):
            self.new[target * self.length + i] += self.old[source * self.length + i]
        return 0

    cdef int fill(self, Py_ssize_t target, float value) except -1:
        self.new[target * self.length:(target + 1) * self.length] = value
        return 0


cdef int source_unit(ModelDefinition old, const int[::1] old_phone, const int* context) except -2:
    """Find a unit's counterpart, or -1 if the old model lacks even its phone."""
    cdef int unit = -1, phone = old_phone[context[0]]
    if phone >= 0 and context[1] >= 0 and min(old_phone[context[1]], old_phone[context[2]]) >= 0:
        unit = old.find(phone, old_phone[context[1]], old_phone[context[2]], context[3])
    return phone if unit < 0 else unit


def seed_model(source, ModelDefinition definition, str tying):
    """Make a model for `definition`, tied as .cont., .semi., .ptm. or a map file says.

    A senone or matrix with several sources gets the sum of their counts, and a codebook the last
    source met. A phone that the source lacks gets even weights, matrix 0 and Gaussians of zeros.
    """
    cdef ModelDefinition old = source.definition
    if old.states != definition.states:
        raise InputError(
            f"the source model has {old.states} states a phone, and the new one {definition.states}"
        )
    mdef, shape = definition.mdef, source.means.shape
    targets = senone_map(definition, tying).targets
    codebooks = max(targets) + 1
    cdef const int[::1] codebook_of = targets, old_codebook_of = source.codebook_of
    cdef const int[::1] old_phone = array("i", [old.phones.ids.get(n, -1) for n in mdef.phones])
    cdef Rows means = Rows(source.means.values, shape.codebooks, codebooks)
    cdef Rows variances = Rows(source.variances.values, shape.codebooks, codebooks)
    cdef Rows weights = Rows(source.weights.values, old.mdef.senone_count, mdef.senone_count)
    cdef Rows matrices = Rows(source.transitions.values, old.mdef.matrix_count, mdef.matrix_count)
    cdef Links senone_links = Links(mdef.senone_count), matrix_links = Links(mdef.matrix_count)
    cdef Links codebook_links = Links(codebooks)

    cdef Py_ssize_t unit, state, matrix, states = definition.states
    cdef int old_unit, senone, old_senone
    for unit in range(definition.matrices.shape[0]):
        old_unit = source_unit(old, old_phone, &definition.contexts[4 * unit])
        if old_unit >= 0 and matrix_links.is_new(definition.matrices[unit], old.matrices[old_unit]):
            matrices.add(definition.matrices[unit], old.matrices[old_unit])
        for state in range(states):
            senone = definition.senones[unit * states + state]
            if old_unit < 0:
                weights.fill(senone, 1 / shape.densities)
                continue
            old_senone = old.senones[old_unit * states + state]
            if senone_links.is_new(senone, old_senone):
                weights.add(senone, old_senone)
            if codebook_links.is_new(codebook_of[senone], old_codebook_of[old_senone]):
                means.copy(codebook_of[senone], old_codebook_of[old_senone])
                variances.copy(codebook_of[senone], old_codebook_of[old_senone])
    for matrix in range(mdef.matrix_count):
        if matrix_links.first[matrix] == 0:
            matrices.copy(matrix, 0)

    shape = shape._replace(codebooks=codebooks)
    return AcousticModel(
        definition,
        targets,
        source.means._replace(shape=shape, values=means.values),
        source.variances._replace(shape=shape, values=variances.values),
        Table((mdef.senone_count, *source.weights.shape[1:]), weights.values),
        Table((mdef.matrix_count, *source.transitions.shape[1:]), matrices.values),
    )


def copy_rows(values, Py_ssize_t old_rows, Py_ssize_t new_rows, copies):
    """Make `new_rows` rows by (target, source) copies from `values`. Other rows are zeros."""
    cdef Rows rows = Rows(values, old_rows, new_rows)
    for target, source in copies:
        if not (0 <= target < new_rows and 0 <= source < old_rows):
            raise InputError(
                f"row {source} of {old_rows} cannot be copied to row {target} of {new_rows}"
            )
        rows.copy(target, source)
    return rows.values

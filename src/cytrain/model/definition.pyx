"""The phone set, and the model definition as an index from triphones to units."""

from array import array

cimport cython
from libc.stdint cimport uint64_t

from cytrain.buffers cimport ints

from cytrain.formats.mdef import FILLER, POSITIONS

SILENCE = "SIL"


cdef class PhoneSet:
    def __init__(self, names, fillers=()):
        self.names = list(names)
        self.ids = {name: phone for phone, name in enumerate(self.names)}
        self.fillers = bytes([name in fillers for name in self.names])
        self.silence = self.ids.get(SILENCE, NO_PHONE)

    def __reduce__(self):
        return PhoneSet, (self.names, [name for name in self.names if self.is_filler(self.ids[name])])

    def is_filler(self, phone):
        return bool(self.fillers.base[phone])


@cython.final
cdef class ModelDefinition:
    def __init__(self, mdef):
        """Index an Mdef, whose ranges its reader or maker has checked."""
        self.mdef = mdef
        attributes = zip(mdef.phones, mdef.attributes)
        fillers = {name for name, attribute in attributes if FILLER in attribute.split(",")}
        self.phones = PhoneSet(mdef.phones, fillers)
        self.states = mdef.states
        self.contexts, self.matrices, self.senones = mdef.contexts, mdef.matrices, mdef.senones

        # An open-addressed table of 1 + unit, at most half full.
        cdef Py_ssize_t unit, slot
        cdef const int* context
        self.buckets = ints(2 << (len(mdef.matrices) - len(mdef.phones)).bit_length())
        for unit in range(len(mdef.phones), len(mdef.matrices)):
            context = &self.contexts[4 * unit]
            slot = self.bucket(context[0], context[1], context[2], context[3])
            if self.buckets[slot] == 0:
                self.buckets[slot] = unit + 1

    def __reduce__(self):
        return ModelDefinition, (self.mdef,)

    cdef Py_ssize_t bucket(self, int phone, int left, int right, int position) except -1 nogil:
        """Find the bucket that holds a triphone, or the empty one where it belongs."""
        cdef uint64_t key = ((<uint64_t>phone * 1024 + left) * 1024 + right) * 8 + position
        cdef Py_ssize_t mask = self.buckets.shape[0] - 1
        cdef Py_ssize_t slot = (key * 0x9E3779B97F4A7C15ULL >> 32) & mask
        cdef const int* context
        while self.buckets[slot]:
            context = &self.contexts[4 * (self.buckets[slot] - 1)]
            if (
                context[0] == phone and context[1] == left
                and context[2] == right and context[3] == position
            ):
                break
            slot = (slot + 1) & mask
        return slot

    cpdef int find(self, int phone, int left, int right, int position) except -2 nogil:
        """Return the unit of exactly this triphone, or -1."""
        return self.buckets[self.bucket(phone, left, right, position)] - 1

    def unit_name(self, unit):
        """Name a unit as "AH" or "AH B K i"."""
        phone, left, right, position = [self.mdef.contexts[4 * unit + i] for i in range(4)]
        names = self.phones.names
        if left == NO_PHONE:
            return names[phone]
        return f"{names[phone]} {names[left]} {names[right]} {POSITIONS[position]}"

    def first_unit_like(self, unit):
        """Return the first unit that has the same senones as this one."""
        if self.units_by_senones is None:
            rows = list(zip(*[self.mdef.senones[s::self.states] for s in range(self.states)]))
            self.units_by_senones = dict(zip(reversed(rows), reversed(range(len(rows)))))
        start = unit * self.states
        return self.units_by_senones[tuple(self.mdef.senones[start:start + self.states])]

    def senone_phones(self):
        """Map each senone to the phone of the first unit that uses it, or to -1."""
        phones = array("i", [NO_PHONE]) * self.mdef.senone_count
        cdef int[::1] phone_of = phones
        cdef Py_ssize_t i
        for i in reversed(range(self.senones.shape[0])):
            phone_of[self.senones[i]] = self.contexts[4 * (i // self.states)]
        return phones

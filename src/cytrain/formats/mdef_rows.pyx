"""The rows of a text mdef, which number in the hundred thousands."""

from array import array

from libc.string cimport memchr, memcpy

from cytrain.buffers cimport allocate, ints

from cytrain.formats.files import encode_text

cdef const char* POSITIONS = b"besiu"
cdef int INT_DIGITS = 10


cdef inline bint is_blank(unsigned char character) noexcept:
    return character <= c" " and character != c"\n"


cdef class RowReader:
    """Walks the lines that are not blank or comments. Faults raise ValueError."""

    cdef const unsigned char[::1] text
    cdef Py_ssize_t start, end  # Of the current token.
    cdef int line_number
    # Phone names as a trie: node x character -> node, and node -> 1 + the phone that ends there.
    cdef int[::1] children, phone_at

    def __init__(self, bytes text):
        self.text = text + b"\n"  # Every loop stops at a newline.
        self.line_number = 1

    def line(self):
        """Return the tokens of the next line."""
        self.begin_line()
        tokens = [self.token()]
        while self.advance():
            tokens.append(self.token())
        return tokens

    def rows(self, int phones, Py_ssize_t triphones, int states, int senone_count, int matrix_count):
        """Return the first five fields of an Mdef."""
        cdef Py_ssize_t unit, state, units = phones + triphones
        names, attributes = [], []
        arrays = [array("i", [-1]) * (units * width) for width in (4, 1, states)]
        cdef int[::1] contexts = arrays[0], matrices = arrays[1], senones = arrays[2]
        for unit in range(units):
            self.begin_line()
            if unit < phones:
                names.append(self.token())
                contexts[4 * unit] = unit
                for _ in range(3):
                    self.expect(c"-")
                self.require()
                attributes.append(self.token())
                if unit == phones - 1:
                    self.index_names(names)
            else:
                self.read_context(&contexts[4 * unit])
                self.require()
            matrices[unit] = self.index(matrix_count)
            for state in range(states):
                senones[unit * states + state] = self.index(senone_count)
            self.expect(c"N")
            if self.advance():
                raise self.fault("has too many columns")
        if self.next_line():
            raise self.fault("is beyond the rows that n_base and n_tri announce")
        return names, attributes, *arrays

    cdef int read_context(self, int* context) except -1:
        cdef int column
        for column in range(3):
            context[column] = self.phone()
            self.require()
        cdef const char* position = <const char*>memchr(POSITIONS, self.text[self.start], 5)
        if position == NULL:
            raise self.fault(f"has the unknown word position {self.token()}")
        context[3] = position - POSITIONS
        return 0

    cdef int index_names(self, list names) except -1:
        encoded = [encode_text(name) for name in names]
        cdef int character, node, nodes = 1, room = 1 + sum(map(len, encoded))
        if room > 64 * len(names):
            raise ValueError("its phone names are too long")
        self.children, self.phone_at = ints(256 * room), ints(room)
        for phone, name in enumerate(encoded):
            node = 0
            for character in name:
                if self.children[256 * node + character] == 0:
                    self.children[256 * node + character] = nodes
                    nodes += 1
                node = self.children[256 * node + character]
            if self.phone_at[node]:
                raise ValueError(f"it defines the phone {names[phone]} twice")
            self.phone_at[node] = phone + 1
        return 0

    cdef inline int phone(self) except -1:
        cdef int node = 0
        cdef Py_ssize_t i
        for i in range(self.start, self.end):
            node = self.children[256 * node + self.text[i]]
            if node == 0:
                break
        if self.phone_at[node] == 0:
            raise self.fault(f"has the unknown phone {self.token()}")
        return self.phone_at[node] - 1

    cdef inline int index(self, int count) except -1:
        cdef long long value = 0
        cdef Py_ssize_t i
        self.require()
        for i in range(self.start, self.end):
            value = 10 * value + self.text[i] - c"0"
            if not c"0" <= self.text[i] <= c"9" or value >= count:
                raise self.fault(f"has {self.token()} where an index below {count} belongs")
        return value

    cdef inline int expect(self, unsigned char character) except -1:
        self.require()
        if self.text[self.start] != character:
            raise self.fault(f"has {self.token()} where {chr(character)} belongs")
        return 0

    cdef inline int require(self) except -1:
        if not self.advance():
            raise self.fault("has too few columns")
        return 0

    cdef inline bint advance(self) except -1:
        """Move to the line's next token, if it has one."""
        cdef Py_ssize_t i = self.end
        while is_blank(self.text[i]):
            i += 1
        self.start = i
        while self.text[i] > c" ":
            i += 1
        self.end = i
        return self.end > self.start

    cdef bint next_line(self) except -1:
        """Move to the first token of the next line that has content, if there is one."""
        while not self.advance() or self.text[self.start] == c"#":
            while self.text[self.end] != c"\n":
                self.end += 1
            if self.end + 1 == self.text.shape[0]:
                return False
            self.end += 1
            self.line_number += 1
        return True

    cdef int begin_line(self) except -1:
        if not self.next_line():
            raise ValueError("it is truncated")
        return 0

    cdef str token(self):
        return (<const char*>&self.text[self.start])[:self.end - self.start].decode(
            "utf-8", "surrogateescape"
        )

    cdef object fault(self, str problem):
        return ValueError(f"line {self.line_number} {problem}")


cdef inline char* put_text(char* out, bytes text) noexcept:
    memcpy(out, <const char*>text, len(text))
    return out + len(text)


cdef inline char* put_number(char* out, unsigned int number, int width) noexcept:
    """Write a space, and then the number right-aligned in at least `width` columns."""
    cdef int place, digits = 1
    cdef unsigned int rest = number // 10
    while rest:
        digits, rest = digits + 1, rest // 10
    width = max(width, digits)
    for place in range(width + 1):
        out[width - place] = c"0" + number % 10 if place < digits else c" "
        number //= 10
    return out + width + 1


def format_rows(mdef, int senone_width, bytes ending):
    cdef const int[::1] contexts = mdef.contexts, matrices = mdef.matrices, senones = mdef.senones
    cdef Py_ssize_t unit, state, states = mdef.states
    names = [encode_text(name) for name in mdef.phones]
    cdef list bases = [name.rjust(5) for name in names]
    # Lists of every possible cell. Those of contexts start with the "-" that index -1 stands for.
    cdef list neighbours = [b" %3s" % name for name in [b"-", *names]]
    cdef list positions = [b" %c" % position for position in b"-" + POSITIONS]
    cdef list attributes = [b" %6s" % encode_text(attribute) for attribute in mdef.attributes]
    columns = bases, neighbours, neighbours, positions, attributes, [ending]
    widest_row = sum([max(map(len, cells)) for cells in columns])
    widest_row += (states + 1) * (1 + max(senone_width, INT_DIGITS))
    cdef char[::1] text = allocate(matrices.shape[0] * widest_row, 1, "c")
    cdef char* out = &text[0]
    for unit in range(matrices.shape[0]):
        out = put_text(out, bases[contexts[4 * unit]])
        out = put_text(out, neighbours[contexts[4 * unit + 1] + 1])
        out = put_text(out, neighbours[contexts[4 * unit + 2] + 1])
        out = put_text(out, positions[contexts[4 * unit + 3] + 1])
        out = put_text(out, attributes[contexts[4 * unit]])
        out = put_number(out, matrices[unit], 4)
        for state in range(states):
            out = put_number(out, senones[unit * states + state], senone_width)
        out = put_text(out, ending)
    return (&text[0])[:out - &text[0]]

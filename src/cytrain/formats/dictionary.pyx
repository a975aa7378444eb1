"""Pronunciation dictionaries: `WORD PH PH ...`, with `WORD(2)` for further variants."""

from cpython.unicode cimport Py_UNICODE_ISSPACE

from cytrain.errors import InputError, refuse
from cytrain.formats.files import COMMENT_MARKS, read_lines, read_text

NOTE_MARK = "#"
cdef str COMMENT_STARTS = "".join([mark[0] for mark in COMMENT_MARKS])


def read_dictionary(path, on_fault=refuse):
    """Yield each entry's label, the rest of its line and its line number."""
    for number, line in read_lines(path):
        if label := label_of(line, path, number, on_fault):
            yield label, line[len(label):].lstrip(), number


cdef class Entries:
    """The lines of some dictionaries, by word. Most are never looked up, and so are never parsed."""

    cdef dict lines  # By word: line, number and path for each of its entries, in one flat list.

    def __init__(self, paths, on_fault=refuse):
        cdef Py_ssize_t number
        cdef str line, label
        self.lines = {}
        for path in paths:
            for number, line in enumerate(read_text(path).split("\n"), 1):
                line = line.strip()
                if not line or (line[0] in COMMENT_STARTS and line.startswith(COMMENT_MARKS)):
                    continue
                if label := label_of(line, path, number, on_fault):
                    word = base_word(label)
                    entry = [line, number, path]
                    if (earlier := self.lines.setdefault(word, entry)) is not entry:
                        earlier.extend(entry)

    def __getstate__(self):
        return self.lines

    def __setstate__(self, lines):
        self.lines = lines

    def __contains__(self, word):
        return word in self.lines

    def __iter__(self):
        return iter(self.lines)

    def __getitem__(self, word):
        """Return a word's entries in order: label, the rest of the line, its number, its file."""
        cdef list entries = [], fields = self.lines[word]
        cdef Py_ssize_t i
        for i in range(0, len(fields), 3):
            line, number, path = fields[i], fields[i + 1], fields[i + 2]
            label = label_of(line, path, number, refuse)
            entries.append((label, line[len(label):].lstrip(), number, path))
        return entries


cdef str label_of(str line, path, Py_ssize_t number, on_fault):
    """Return the first word of a stripped line, or "" if nothing follows it."""
    cdef Py_ssize_t end
    for end in range(len(line)):
        if Py_UNICODE_ISSPACE(line[end]):
            return line[:end]
    on_fault(no_phones(line, f"{path} line {number}"))
    return ""


def no_phones(label, place):
    return InputError(f"{place}: the word '{label}' has no phones; add them or remove the line")


cpdef str base_word(str label):
    """Drop the variant number: READ(2) gives READ."""
    if label.endswith(")"):
        word, _, number = label[:len(label) - 1].rpartition("(")
        if word and number.isdecimal():
            return word
    return label


def variant_label(word, number):
    """Label a word's variant, counted from 1: READ, READ(2) and so on."""
    return f"{word}({number})" if number > 1 else word

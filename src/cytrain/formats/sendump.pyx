"""`sendump`: PocketSphinx's mixture weights, as 8-bit or 4-bit negative logarithms."""

import struct
from array import array

from libc.math cimport log

from cytrain.formats.numbers cimport scale_to_one

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes
from cytrain.formats.tables import Table

# A cost is a weight's negative logarithm to this base, shifted right by so many bits.
cdef double BASE = 1.0001
cdef enum:
    SHIFT = 10
    MAX_COST = 159  # PocketSphinx adds a score of up to 96 to it, in eight bits.

# Every file begins with these fields. PocketSphinx skips them; they describe an older layout.
_PREAMBLE = (
    b"BEGIN FILE FORMAT DESCRIPTION",
    b"(int32) <length(string)> (including trailing 0)",
    b"<string> (including trailing 0)",
    b"... preceding 2 items repeated any number of times",
    b"(int32) 0 (length(string)=0 terminates the header)",
    b"(int32) <#codewords>",
    b"(int32) <#pdfs>",
    b"256 (int32) cluster-prob values for codebook-0 codeword-0",
    b"#pdf (unsigned char) cluster-prob ids for codebook-0 codeword-0",
    b"... preceding 2 items repeated for all codewords in codebook-0",
    b"preceding 3 items repeated for codebooks 1, 2, 3.",
    b"END FILE FORMAT DESCRIPTION",
    b"cluster_count 0",
    b"codebook_count 1",
)


def read_sendump(path):
    try:
        return parse(read_bytes(path))
    except (KeyError, ValueError, OverflowError, struct.error) as error:
        raise InputError(f"{path}: not a usable sendump file: {error}") from None


cdef parse(bytes data):
    # The first word is the length of a short title, which tells the byte order.
    order = "<" if int.from_bytes(data[:4], "little") < 65536 else ">"
    settings, offset = {}, 0
    while length := struct.unpack_from(f"{order}I", data, offset)[0]:
        name, _, value = data[offset + 4:offset + 4 + length].rstrip(b"\0").partition(b" ")
        settings[name.decode("latin-1")] = value
        offset += 4 + length
    offset += 4

    cdef Py_ssize_t senones, densities, streams = int(settings["feature_count"])
    cdef bint packed = int(settings.get("cluster_bits", 8)) == 4
    if int(settings.get("cluster_count", 0)):
        densities, senones = int(settings["mixture_count"]), int(settings["model_count"])
        costs = data[offset:offset + 16].ljust(256, b"\xff")
        offset += 16
    else:
        densities, senones = struct.unpack_from(f"{order}2I", data, offset)
        costs = range(256)
        offset += 8
    cdef Py_ssize_t row_bytes = (senones + 1) // 2 if packed else senones
    if min(senones, densities, streams) < 1 or (
        len(data) - offset != <object>streams * densities * row_bytes
    ):
        raise ValueError("its sizes do not match its length")

    base = float(settings.get("logbase", BASE))
    step = 2.0 ** int(settings.get("mixw_shift", SHIFT))
    if not base > 1:
        raise ValueError(f"its logarithms have the base {base}")
    cdef const float[::1] weight_of = array("f", [base ** (-cost * step) for cost in costs])
    cdef const unsigned char[::1] codes = memoryview(data)[offset:]
    table = Table.zeros((senones, streams, densities))
    cdef float[::1] weights = table.values
    cdef Py_ssize_t row, senone, rows = streams * densities
    cdef int code
    for senone in range(senones):
        for row in range(rows):
            if packed:
                code = codes[row * row_bytes + senone // 2] >> 4 * (senone % 2) & 15
            else:
                code = codes[row * row_bytes + senone]
            weights[senone * rows + row] = weight_of[code]
    return table


def encode_sendump(weights, float floor=1e-5, bint parity=False):
    """Pack weights, or their counts, in eight bits each. `floor` must be above zero."""
    cdef Py_ssize_t senones, streams, densities, row, density
    senones, streams, densities = weights.shape
    fields = [field + b"\0" for field in (*_PREAMBLE, b"feature_count %d" % streams)]
    if padding := -sum(map(len, fields)) % 4:
        fields.append(b"!" * padding)
    header = b"".join([struct.pack("<I", len(field)) + field for field in fields])

    packed = bytearray(len(weights.values))
    cdef unsigned char[::1] costs = packed
    cdef float[::1] values = weights.values[:]
    cdef float* mixture
    cdef double per_nat = 1 / log(BASE)
    cdef int cost
    for row in range(senones * streams):
        mixture = &values[row * densities]
        scale_to_one(mixture, densities)
        for density in range(densities):
            mixture[density] = max(mixture[density], floor)
        scale_to_one(mixture, densities)
        for density in range(densities):
            cost = -(<int>(log(mixture[density]) * per_nat) >> SHIFT)
            costs[(row % streams * densities + density) * senones + row // streams] = (
                cost & 255 if parity else min(cost, MAX_COST)
            )
    return header + struct.pack("<3I", 0, densities, senones) + bytes(packed)

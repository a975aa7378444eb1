"""`sendump`: PocketSphinx's mixture weights, as 8-bit or 4-bit negative logarithms."""

import struct
from array import array

from cytrain.errors import InputError
from cytrain.formats.files import read_bytes
from cytrain.formats.tables import Table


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

    base = float(settings.get("logbase", 1.0001))
    step = 2.0 ** int(settings.get("mixw_shift", 10))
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

"""Number the classes of whole-number labels by counting, which is several times quicker than sorting."""

cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t
from numpy cimport ndarray

from fastlogreg.runtime._runtime cimport data, empty_indices, index_data, length

cnp.import_array()

ctypedef fused number:
    int8_t
    uint8_t
    int16_t
    int32_t
    int64_t
    float
    double

cdef enum:
    REACH = 1024  # how far from zero a label may be


def encode_labels(ndarray y):
    """(sorted classes, each row's class number), or None unless y is a vector of small whole numbers."""
    if y.ndim != 1 or not length(y) or not cnp.PyArray_ISNOTSWAPPED(y):
        return None
    cdef int kind = cnp.PyArray_TYPE(y), size = cnp.PyArray_ITEMSIZE(y)
    cdef ndarray source = cnp.PyArray_FROM_OF(y, cnp.NPY_ARRAY_IN_ARRAY)
    cdef void* values = data(source)
    if kind == cnp.NPY_DOUBLE:
        return encode(y, <double*> values)
    if kind == cnp.NPY_FLOAT:
        return encode(y, <float*> values)
    if kind == cnp.NPY_BOOL or kind == cnp.NPY_UBYTE:
        return encode(y, <uint8_t*> values)
    if not cnp.PyArray_ISSIGNED(y):
        return None
    if size == 8:
        return encode(y, <int64_t*> values)
    if size == 4:
        return encode(y, <int32_t*> values)
    return encode(y, <int16_t*> values) if size == 2 else encode(y, <int8_t*> values)


cdef tuple encode(ndarray y, const number* values):
    cdef Py_ssize_t[2 * REACH] table  # a row that holds each label, and later its class number
    cdef ndarray labels = empty_indices(length(y))
    cdef Py_ssize_t* numbers = index_data(labels)
    cdef Py_ssize_t count = length(y), low = 2 * REACH, high = 0, n_classes = 0, i, slot
    for i in range(count):
        if not -REACH < values[i] < REACH or <Py_ssize_t> values[i] != values[i]:
            return None
        numbers[i] = slot = <Py_ssize_t> values[i] + REACH
        low, high = min(low, slot), max(high, slot)
    for slot in range(low, high + 1):
        table[slot] = -1
    for i in range(count):
        table[numbers[i]] = i
    cdef ndarray examples = empty_indices(high + 1 - low)
    for slot in range(low, high + 1):
        if table[slot] >= 0:
            index_data(examples)[n_classes], table[slot] = table[slot], n_classes
            n_classes += 1
    for i in range(count):
        numbers[i] = table[numbers[i]]
    return y[examples[:n_classes]], labels

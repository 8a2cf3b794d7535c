"""What every layer above shares: work arrays, threads and Cholesky factors."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject, Py_INCREF
from libc.math cimport sqrt
from libc.string cimport memcpy, memset
from libcpp.atomic cimport atomic

from fastlogreg.kernels.table cimport Lines, Strided, load_kernels

import joblib
import os
from functools import cache

from fastlogreg.kernels import TABLE

cnp.import_array()

include "arrays.pxi"
include "threads.pxi"
include "lanes.pxi"
include "cholesky.pxi"

# xsimd's vector of doubles, for whichever instruction set this module is compiled for.
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t

from fastlogreg.kernels.table cimport Block, Column, Kernels, Lines, Response, SparseLines, Strided


cdef extern from "xsimd/xsimd.hpp" nogil:
    cdef cppclass Mask "xsimd::batch_bool<double>":
        pass

    cdef cppclass Batch "xsimd::batch<double>":
        Batch operator+(Batch)
        Batch operator-(Batch)
        Batch operator*(Batch)
        Batch operator/(Batch)
        Batch operator-()
        void store "store_unaligned"(double*)
        double get(size_t)

    const Py_ssize_t WIDTH "((Py_ssize_t) xsimd::batch<double>::size)"
    Batch splat "xsimd::batch<double>"(double)
    Batch load_doubles "xsimd::batch<double>::load_unaligned"(const double*)
    Batch fma "xsimd::fma"(Batch, Batch, Batch)
    Batch absolute "xsimd::abs"(Batch)
    Batch maximum "xsimd::max"(Batch, Batch)
    Batch minimum "xsimd::min"(Batch, Batch)
    Batch floor "xsimd::floor"(Batch)
    Batch exp "xsimd::exp"(Batch)
    Batch log1p "xsimd::log1p"(Batch)
    Mask less "xsimd::lt"(Batch, Batch)
    Mask equal "xsimd::eq"(Batch, Batch)
    Batch select "xsimd::select"(Mask, Batch, Batch)
    double total "xsimd::reduce_add"(Batch)
    Batch totals "xsimd::haddp"(const Batch*)

cdef extern from *:
    """
    #if defined(_MSC_VER) && defined(_M_X64)
    #define fastlogreg_prefetch(address) _mm_prefetch((const char*) (address), _MM_HINT_T0)
    #elif defined(_MSC_VER)
    #define fastlogreg_prefetch __prefetch
    #else
    #define fastlogreg_prefetch __builtin_prefetch
    #endif
    #if defined(__GNUC__) && defined(__AVX__)
    #define fastlogreg_hold(batch) __asm__("" : "+v"((batch).data))
    #else
    #define fastlogreg_hold(batch)
    #endif
    """
    void prefetch "fastlogreg_prefetch"(const void*) nogil
    # Keep a value in a register, where the compiler would rather load it again for each use.
    void hold "fastlogreg_hold"(Batch) nogil

ctypedef fused real:
    float
    double

ctypedef fused small_integer:
    int8_t
    uint8_t
    int16_t

ctypedef fused index:
    int32_t
    int64_t

cdef enum:
    MAX_WIDTH = 8

"""What the processor and the operating system can run."""

cdef extern from "xsimd/xsimd.hpp":
    cdef cppclass Architectures "xsimd::detail::supported_arch":
        unsigned fma3_avx2
        unsigned avx512bw

    Architectures available_architectures "xsimd::available_architectures"()


def supported_instruction_sets():
    """The names of the kernel modules that can run here, fastest last."""
    cdef Architectures found = available_architectures()
    return ("baseline",) + ("avx2",) * bool(found.fma3_avx2) + ("avx512",) * bool(found.avx512bw)

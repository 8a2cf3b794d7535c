"""Compile every .pyx file in the package, giving the kernels the flags of their instruction set."""

import os
import platform
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

if platform.system() == "Darwin":  # a universal Python would compile the x86 kernels for Arm as well
    os.environ.setdefault("ARCHFLAGS", f"-arch {platform.machine()}")

X86 = platform.machine().lower() in ("x86_64", "amd64", "x86", "i686")
# A stable-ABI wheel serves the Python that builds it and every later one.
ABI3 = os.environ.get("FASTLOGREG_ABI3") == "1"
COMMON_FLAGS = {
    "msvc": ["/std:c++17", "/O2", "/bigobj"],
    # Hidden symbols keep one module's AVX copy of an inline function from standing in for another's.
    # GCC 12 warns of self-initialisation throughout its own AVX-512 header.
    "unix": ["-std=c++17", "-O3", "-fno-math-errno", "-fvisibility=hidden", "-pthread", "-Wno-init-self"],
}
LINK_FLAGS = {"msvc": [], "unix": ["-pthread"]}
NO_SYMBOLS = {"msvc": [], "unix": ["-g0"]}
VECTOR_FLAGS = {
    "avx2": {"msvc": ["/arch:AVX2"], "unix": ["-mavx2", "-mfma"]},
    "avx512": {
        "msvc": ["/arch:AVX512"],
        "unix": ["-mavx512f", "-mavx512cd", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma"],
    },
}
# Register tiles are loops with constant bounds, which unroll only where their function is inlined.
FORCE_INLINE = {"msvc": "__forceinline", "unix": "inline __attribute__((always_inline))"}


class BuildExtensions(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extension(self, extension: Extension) -> None:
        compiler = "msvc" if self.compiler.compiler_type == "msvc" else "unix"
        name = extension.name.rpartition(".")[2]
        extension.extra_compile_args = COMMON_FLAGS[compiler] + VECTOR_FLAGS.get(name, {}).get(compiler, [])
        if not self.debug:
            extension.extra_compile_args += NO_SYMBOLS[compiler]
        extension.extra_link_args = LINK_FLAGS[compiler]
        if "-fsanitize" in os.environ.get("CXXFLAGS", ""):
            extension.extra_compile_args.append("-O1")  # instrumenting the unrolled kernels takes too long
        elif name in ("baseline", *VECTOR_FLAGS):
            extension.define_macros = [*extension.define_macros, ("CYTHON_INLINE", FORCE_INLINE[compiler])]
        super().build_extension(extension)


xsimd = os.environ.get("XSIMD_INCLUDE_DIR") or find_spec("pythran").submodule_search_locations[0]
macros = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
if ABI3:
    macros.append(("Py_LIMITED_API", hex(sys.hexversion & 0xFFFF0000)))
extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        language="c++",
        include_dirs=[numpy.get_include(), xsimd],
        define_macros=macros,
        # This only picks the file's suffix, which a cross build sets for itself.
        py_limited_api=ABI3 and "SETUPTOOLS_EXT_SUFFIX" not in os.environ,
    )
    for source in sorted(Path("fastlogreg").rglob("*.pyx"))
    if X86 or source.stem not in VECTOR_FLAGS
]
directives = {"language_level": 3, "boundscheck": False, "cdivision": True, "auto_pickle": False}
setup(
    ext_modules=cythonize(extensions, build_dir="build/cython", compiler_directives=directives),
    cmdclass={"build_ext": BuildExtensions},
    options={"bdist_wheel": {"py_limited_api": f"cp3{sys.version_info.minor}"}} if ABI3 else {},
)

"""Builds one extension module for each .pyx under src. The metadata is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

SOURCE = Path("src")
CORE = SOURCE / "ctok_core"
# CTOK_CHECKED=1 builds with bounds checks, AddressSanitizer and UBSan.
CHECKED = os.environ.get("CTOK_CHECKED") == "1"
BUILD = "build/checked" if CHECKED else "build"
JOBS = min(os.cpu_count() or 1, 8)  # A container may show far more CPUs than it has memory for.

# Flags are set here because a CFLAGS in the environment replaces Python's own.
# Unigram scores must round as the reference libraries' do, hence no fused multiply-add.
if sys.platform == "win32":
    compile_flags, link_flags = ["/O2", "/fp:precise"], []
else:
    link_flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if CHECKED else []
    compile_flags = ["-O1", "-g"] if CHECKED else ["-O3", "-g0"]
    compile_flags += ["-ffp-contract=off", "-Wno-sign-compare", "-Wno-unused-function", *link_flags]

extensions = [
    Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [path.as_posix()],
        include_dirs=[CORE.as_posix()],
        depends=[(CORE / "primitives.h").as_posix()],
        define_macros=[("CTOK_CHECKED", str(int(CHECKED)))] if path.stem == "memory" else [],
        extra_compile_args=compile_flags,
        extra_link_args=link_flags,
    )
    for path in sorted(CORE.rglob("*.pyx"))
]

# The processes that translate in parallel may import this file.
if __name__ == "__main__":
    setup(
        packages=find_packages(include=["ctok", "ctok.*"]) + find_packages("src"),
        package_dir={"ctok": "ctok", "ctok_core": CORE.as_posix()},
        package_data={
            "": ["*.pxd", "*.h", "*.pyi", "py.typed", "public/*", "*.txt", "tables/*.msgpack"]
        },
        include_package_data=False,
        ext_modules=cythonize(
            extensions,
            include_path=["src"],
            nthreads=JOBS,
            build_dir=f"{BUILD}/cython",
            compiler_directives={
                "language_level": 3,
                "boundscheck": CHECKED,
                "initializedcheck": CHECKED,
                "wraparound": False,
                "cdivision": True,
                "auto_pickle": False,
                "binding": False,  # plain C methods are cheaper to call
                "embedsignature": True,
                "embedsignature.format": "clinic",
                "freethreading_compatible": True,
            },
        ),
        options={"build": {"build_base": BUILD}, "build_ext": {"parallel": JOBS}},
    )

"""With ctok, Cython and setuptools installed: pip install --no-build-isolation ."""

from Cython.Build import cythonize
from setuptools import Extension, setup

import ctok

include = [ctok.get_include()]
extension = Extension("clip", ["clip.pyx"], include_dirs=include)
setup(name="clip", ext_modules=cythonize([extension], include_path=include, build_dir="build"))

"""Builds the C core as a plain shared library inside the Python package."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

FAMILIES = ["base", "simd", "image", "crf", "refine", "discrete"]
FOLDERS = [*(f"core/{family}" for family in FAMILIES), "clients/python/native"]
FLAGS = ["-std=c23", "-D_GNU_SOURCE", "-I.", "-pthread", "-g0"]
FLAGS += ["-fvisibility=hidden", "-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"]
COMPILER_CHECK = "deploy/check-compiler.sh"
ISAS = ["avx2", "avx512"] if platform.machine() == "x86_64" else []


def files(pattern: str) -> list[str]:
    return sorted(str(path) for folder in FOLDERS for path in Path(folder).glob(pattern))


class BuildLibrary(build_ext):
    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + ".so"

    def compile(self, source: str, isa: str | None) -> str:
        flags = [*FLAGS, "-O3" if source.endswith("_kernels.c") else "-O2"]
        if isa:
            flags += Path(f"core/simd/{isa}.flags").read_text().split()
        folder = os.path.join(self.build_temp, isa or "baseline")
        return str(self.compiler.compile([source], folder, extra_postargs=flags)[0])

    def build_extension(self, ext: Extension) -> None:
        """Each *_kernels.c is compiled again for every instruction set."""
        self.spawn(["sh", COMPILER_CHECK, *self.compiler.compiler_so])
        jobs = [(source, isa) for source in files("*_kernels.c") for isa in ISAS]
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            variants = [threads.submit(self.compile, *job) for job in jobs]
            plain = [threads.submit(self.compile, str(source), None) for source in ext.sources]
        objects = [future.result() for future in plain + variants]
        target = self.get_ext_fullpath(ext.name)
        self.compiler.link_shared_object(objects, target, libraries=["m", "pthread"])


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=Path("core/base/version.h").read_text().split('"')[1],
    ext_modules=[
        Extension(
            "segd.libsegd", files("*.c"), depends=[*files("*.h"), *files("*.flags"), COMPILER_CHECK]
        )
    ],
    cmdclass={"build_ext": BuildLibrary, "bdist_wheel": WheelForAnyPython},
    # Not `build`, where make keeps the programs.
    options={"build": {"build_base": "build/wheel"}},
)

"""Tests of the command that need no device. WARPSAN_BUILD names the build folder."""

import shutil

import pytest
from command import BUILD, HELPERS, compile_c, sources


@pytest.fixture(scope="session")
def warpsan(tmp_path_factory):
    """A copy of the command, beside a library that only reports and a CPU device that is empty."""
    folder = tmp_path_factory.mktemp("build")
    shutil.copy(BUILD / "warpsan", folder)
    compile_c(
        folder / "libwarpsan.so",
        *["-shared", "-fPIC", "-Wl,-soname,libwarpsan.so", HELPERS / "library.c"],
        *sources("base", "report"),
        *["-lxxhash", "-ljansson", "-lbacktrace", "-lsupc++", "-lpthread"],
    )
    (folder / "cpu").mkdir()
    for name in ("libcuda.so.1", "libcudart.so.13"):
        compile_c(folder / "cpu" / name, "-shared", "-x", "c", "/dev/null")
    return folder / "warpsan"


@pytest.fixture(scope="session")
def actor(warpsan, tmp_path_factory):
    """helpers/actor.c. It has no run path, so it starts only if the library is preloaded."""
    program = tmp_path_factory.mktemp("actor") / "actor"
    return compile_c(program, "-g", HELPERS / "actor.c", warpsan.parent / "libwarpsan.so")

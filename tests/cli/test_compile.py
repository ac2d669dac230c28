"""`warpsan FILE.cu`."""

import os
from pathlib import Path

import pytest
from command import NVCC, check, needs_nvcc

# Records its arguments, and makes a program that prints its own.
FAKE_NVCC = """#!/bin/sh
printf '%s\\n' "$@" > flags
echo compiler noise
while [ "$1" != -o ]; do shift; done
printf '#!/bin/sh\\necho "$@"; cat' > "$2"
chmod +x "$2"
"""


@pytest.fixture
def fake_nvcc(tmp_path, monkeypatch):
    script = tmp_path / "nvcc"
    script.write_text(FAKE_NVCC)
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)
    return script


@pytest.mark.usefixtures("fake_nvcc")
def test_flags_go_to_nvcc_and_arguments_to_the_program(warpsan):
    Path("my app.cu").touch()
    flags = ["--nvcc-flag", "-G", "--nvcc-flag=-DA=b c"]
    result = check(warpsan, *flags, "my app.cu", "--size", "3", input="input")
    assert (result.status, result.stdout) == (0, "--size 3\ninput")
    assert "compiler noise" in result.stderr
    given = Path("flags").read_text().splitlines()
    assert given[:3] == ["-g", "-lineinfo", "my app.cu"]
    assert given[5:] == ["-cudart", "shared", "-G", "-DA=b c"]
    assert not Path(given[4]).exists()


def test_a_failed_compilation_is_trouble(warpsan, fake_nvcc):
    fake_nvcc.write_text("#!/bin/sh\nexit 2")
    Path("app.cu").touch()
    result = check(warpsan, "app.cu")
    assert (result.status, result.report["trouble"]) == (125, "nvcc could not compile app.cu")


def test_a_missing_source(warpsan, tmp_path):
    assert check(warpsan, tmp_path / "absent.cu").status == 127


@needs_nvcc
def test_the_real_compiler_is_found_through_cuda_home(warpsan, tmp_path):
    source = tmp_path / "broken.cu"
    source.write_text("#error this reached the compiler")
    home = str(Path(str(NVCC)).resolve().parents[1])
    result = check(warpsan, source, env={"PATH": "/usr/bin:/bin", "CUDA_HOME": home})
    assert result.status == 125
    assert "this reached the compiler" in result.stderr

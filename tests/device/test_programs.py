"""Each benchmark program, at its small size, gives the GPU's output.

`make bench-shared` builds them. One that is missing is built here.
"""

import os
import subprocess
from array import array
from pathlib import Path

import devices
import pytest

NAMES = sorted(path.stem for path in (devices.ROOT / "bench" / "programs").glob("*.cu"))

# The array type and the tolerance. That is relative to the buffer's largest value, since an
# element that is a sum with cancellation has the error of its terms. Integers must be equal.
FLOATS = {".f32": ("f", 1e-5), ".f64": ("d", 1e-13)}


def executable(name: str) -> Path:
    path = devices.BUILD / "bench-shared" / name
    if not path.exists():
        subprocess.run(["make", "-C", devices.ROOT, f"BUILD={devices.BUILD}", path], check=True)
    return path


def outputs(name: str, libraries: Path, folder: Path) -> dict[str, bytes]:
    """The program also checks itself against a reference that it computes on the host."""
    folder.mkdir()
    search = ":".join(filter(None, [str(libraries), os.environ.get("LD_LIBRARY_PATH")]))
    subprocess.run(
        [executable(name), "small"],
        env={**os.environ, "BENCH_OUTPUT": str(folder), "LD_LIBRARY_PATH": search},
        timeout=devices.RUN_SECONDS,
        check=True,
    )
    return {f"programs/{name}/{path.name}": path.read_bytes() for path in folder.iterdir()}


def differences(suffix: str, cpu: bytes, gpu: bytes) -> list[str]:
    code, tolerance = FLOATS.get(suffix, ("I", 0))
    ours, theirs = array(code, cpu), array(code, gpu)
    allowed = tolerance * max(map(abs, theirs))
    return [
        f"element {i}: cpu {x}, gpu {y}"
        for i, (x, y) in enumerate(zip(ours, theirs, strict=True))
        if not abs(x - y) <= allowed  # negated, so that a NaN differs
    ]


@devices.needs_gpu_results
@pytest.mark.parametrize("name", NAMES)
def test_output_is_the_gpus(name, tmp_path):
    if devices.HAS_GPU:
        gpu = outputs(name, devices.TOOLKIT / "lib64", tmp_path / "gpu")
        devices.save(gpu)
    else:
        gpu = devices.load(f"programs/{name}")
    # Without this, the loader would go on to NVIDIA's runtime and the GPU would meet itself.
    assert (devices.BUILD / "cpu" / "libcudart.so.13").exists()
    cpu = outputs(name, devices.BUILD / "cpu", tmp_path / "cpu")
    assert cpu and sorted(cpu) == sorted(gpu)
    for key in cpu:
        found = differences(Path(key).suffix, cpu[key], gpu[key])
        assert not found, f"{key}: {len(found)} differ, such as {found[:4]}"

"""Where the two devices are, and the file of saved results that can stand in for the GPU."""

import fcntl
import os
import shutil
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("WARPSAN_BUILD", "build")).resolve()
NVCC = shutil.which(os.environ.get("NVCC", "nvcc")) or "/usr/local/cuda/bin/nvcc"
TOOLKIT = Path(NVCC).resolve().parents[1]
ARCH = os.environ.get("CUDA_ARCH", "sm_90")
RUN_SECONDS = 120

HAS_GPU = Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()
SAVED = os.environ.get("WARPSAN_GPU_RESULTS")

needs_gpu_results = pytest.mark.skipif(
    not HAS_GPU and not SAVED, reason="needs a GPU, or its results in WARPSAN_GPU_RESULTS"
)


def save(results: dict[str, bytes]) -> None:
    """Adds to the file, if one was named. Processes may call this at once."""
    if not SAVED:
        return
    with open(os.open(SAVED, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
            for name, data in results.items():
                archive.writestr(name, data)


def load(folder: str) -> dict[str, bytes]:
    """What was saved under the folder. Of two results with one name, the later counts."""
    with zipfile.ZipFile(SAVED) as archive:
        names = [name for name in archive.namelist() if name.startswith(f"{folder}/")]
        return {name: archive.read(name) for name in names}

"""Runs the warpsan command, and builds the programs in helpers/."""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HELPERS = Path(__file__).resolve().parent / "helpers"
BUILD = ROOT / os.environ.get("WARPSAN_BUILD", "build")
NVCC = shutil.which(os.environ.get("NVCC", "nvcc"))

needs_nvcc = pytest.mark.skipif(NVCC is None, reason="needs nvcc")


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    report: dict


def execute(*command, **options) -> Result:
    done = subprocess.run(
        command,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=120,
        check=False,
        **options,
    )
    return Result(done.returncode, done.stdout, done.stderr, {})


def check(warpsan: Path, *arguments, **options) -> Result:
    """Runs `warpsan run` on the CPU device, and reads the JSON report that it must write."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        flags = ["--device=cpu", "--report-json", report]
        result = execute(warpsan, "run", *flags, *arguments, **options)
        result.report = json.loads(report.read_text(encoding="utf-8"))
    return result


def sources(*folders: str) -> list[Path]:
    return [path for folder in folders for path in sorted((ROOT / "src" / folder).glob("*.c"))]


def compile_c(output: Path, *arguments) -> Path:
    flags = ["-std=c11", "-D_GNU_SOURCE", f"-I{ROOT}/src"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, *arguments, "-o", output], check=True)
    return output


def nvcc(output: Path, *arguments) -> Path:
    subprocess.run([str(NVCC), *arguments, "-o", output], check=True)
    return output


def marked_lines(source: Path, mark: str) -> list[int]:
    lines = enumerate(source.read_text().splitlines(), 1)
    return [number for number, line in lines if f"/* {mark} */" in line or f"// {mark}" in line]

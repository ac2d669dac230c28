"""Each arithmetic instruction gives the GPU's results on edge and random operands."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import arithmetic_forms
import devices
import pytest
import warp_forms
from form import HEADER, Form, Tolerance, form

FAMILIES = {family.__name__: family for family in arithmetic_forms.FAMILIES + warp_forms.FAMILIES}
KERNELS_PER_MODULE = 32
MOST_RESTARTS = 8

each_family = pytest.mark.parametrize("family", FAMILIES)


def modules(forms: list[Form]) -> list[bytes]:
    kernels = [one.kernel(f"k{i}") for i, one in enumerate(forms)]
    starts = range(0, len(kernels), KERNELS_PER_MODULE)
    return [(HEADER + "".join(kernels[i : i + KERNELS_PER_MODULE])).encode() for i in starts]


def assemble(texts: list[bytes], folder: Path) -> list[bytes]:
    """With ptxas rather than the driver, so that all cores can share the work."""

    def cubin(number: int, text: bytes) -> bytes:
        source, output = folder / f"{number}.ptx", folder / f"{number}.cubin"
        source.write_bytes(text)
        ptxas = devices.TOOLKIT / "bin" / "ptxas"
        subprocess.run([ptxas, f"-arch={devices.ARCH}", source, "-o", output], check=True)
        return output.read_bytes()

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(cubin, range(len(texts)), texts))


def run(library: str, forms: list[Form], images: list[bytes], folder: Path) -> list[bytes | str]:
    """Each form's output, or why there is none. A form that fails does not hide the others."""
    jobs = [
        (images[i // KERNELS_PER_MODULE], f"k{i}", one.threads, one.input(), one.starts()[-1])
        for i, one in enumerate(forms)
    ]
    outputs, results = [], folder / "results"
    for _ in range(MOST_RESTARTS):
        (folder / "jobs").write_bytes(pickle.dumps(jobs[len(outputs) :]))
        results.write_bytes(b"")
        done = subprocess.run(
            [
                sys.executable,
                Path(__file__).with_name("runner.py"),
                library,
                folder / "jobs",
                results,
            ],
            capture_output=True,
            text=True,
            timeout=devices.RUN_SECONDS,
            check=False,
        )
        with results.open("rb") as file:
            while file.peek(1):
                outputs.append(pickle.load(file))
        if len(outputs) < len(jobs):
            outputs.append(f"exit {done.returncode}: {done.stderr.strip()[-300:]}")
        if len(outputs) == len(jobs):
            break
    return outputs + ["not run"] * (len(jobs) - len(outputs))


def on_cpu(forms: list[Form], folder: Path) -> list[bytes | str]:
    return run(str(devices.BUILD / "cpu" / "libcuda.so.1"), forms, modules(forms), folder)


def on_gpu(family: str, forms: list[Form], folder: Path) -> list[bytes | str]:
    keys = [f"instructions/{family}/{one.key()}" for one in forms]
    if not devices.HAS_GPU:
        saved = devices.load(f"instructions/{family}")
        return [saved.get(key, "no saved result for this kernel and operands") for key in keys]
    outputs = run("libcuda.so.1", forms, assemble(modules(forms), folder), folder)
    devices.save({k: out for k, out in zip(keys, outputs, strict=True) if isinstance(out, bytes)})
    return outputs


@devices.needs_gpu_results
@each_family
def test_results_are_the_gpus(family, tmp_path):
    forms = list(FAMILIES[family]())
    expected, lines = on_gpu(family, forms, tmp_path), []
    for one, cpu, gpu in zip(forms, on_cpu(forms, tmp_path), expected, strict=True):
        outputs = {"cpu": cpu, "gpu": gpu}.items()
        problems = [f"{one.name}: {name}: {out}" for name, out in outputs if isinstance(out, str)]
        lines += problems or one.differences(cpu, gpu)
    if lines:
        pytest.fail("\n".join(lines), pytrace=False)


@pytest.mark.skipif(devices.HAS_GPU, reason="the comparison with the GPU covers it")
@each_family
def test_ptxas_and_the_interpreter_accept_every_form(family, tmp_path):
    forms = list(FAMILIES[family]())
    assert all(assemble(modules(forms), tmp_path))
    outputs = zip(forms, on_cpu(forms, tmp_path), strict=True)
    assert [f"{one.name}: {out}" for one, out in outputs if isinstance(out, str)] == []


def test_a_wrong_rounding_is_noticed_unless_tolerated(tmp_path):
    forms = [form(f"mul.{rounding}.f32", "f32", "f32 f32") for rounding in ("rn", "rz")]
    nearest, truncated = on_cpu(forms, tmp_path)
    assert forms[0].differences(nearest, truncated)
    lenient = form("mul.rn.f32", "f32", "f32 f32", tolerance=Tolerance(2**-23, 2**-149))
    assert lenient.differences(nearest, truncated) == []

"""Runs the cmocka programs that `make unit-tests` builds. WARPSAN_BUILD names the build folder."""

import os
import re
import subprocess
import warnings
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / os.environ.get("WARPSAN_BUILD", "build")
RUN_SECONDS = 300

# From the sources, so that a program that was not built fails, and a stale one is not run.
PROGRAMS = sorted(f"{source.parent.name}/{source.stem}" for source in HERE.glob("*/*.c"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(name, record_property):
    done = subprocess.run(
        [BUILD / "tests" / name],
        cwd=ROOT,
        env={**os.environ, "CMOCKA_MESSAGE_OUTPUT": "STDOUT"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=RUN_SECONDS,
        check=False,
    )

    def marked(mark):
        return re.findall(rf"\[ +{mark} +\] (\w+)$", done.stdout, re.MULTILINE)

    # cmocka lists skipped tests a second time at the end.
    started, passed, skipped = len(marked("RUN")), len(marked("OK")), set(marked("SKIPPED"))
    failed = started - passed - len(skipped)
    # A crash between tests, or a program that runs none, must count too.
    if done.returncode or not started:
        failed = max(failed, 1)
    record_property("totals", {"passed": passed, "failed": failed, "skipped": len(skipped)})
    for test in sorted(skipped):
        warnings.warn(f"skipped {test}", stacklevel=1)
    if failed:
        pytest.fail(f"exit {done.returncode}\n{done.stdout}", pytrace=False)

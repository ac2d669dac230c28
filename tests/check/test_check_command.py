"""The command: its options, its inputs, and what it says when it cannot do its job."""

import json
import shutil

import pytest
from checking import BUILD, PROGRAMS, check, marked

CHOICES = PROGRAMS / "choices.cu"

KERNEL = """
__global__ void fill(int *out) { out[threadIdx.x] = sizeof(NAME); }
void launch(int *out) { fill<<<1, N>>>(out); }
"""
MAIN = """
#include <cuda_runtime.h>
#include "size.h"
void launch(int *out);
int main() { int *out; cudaMalloc(&out, SIZE * sizeof(int)); launch(out); }
"""


def line_of(mark):
    return min(marked(CHOICES, mark))


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def copy(tmp_path):
    """A build folder with no checker."""
    shutil.copy(BUILD / "warpsan", tmp_path)
    for name in ("libwarpsan.so", "cpu"):
        (tmp_path / name).symlink_to(BUILD / name)
    return tmp_path


def test_one_cause_gives_one_error_with_its_input_and_remedy():
    result = check("--error-exitcode=7", CHOICES)
    (error,) = result.report["errors"]
    assert (result.status, error["line"], error["witness"]) == (7, line_of("TAIL READ"), {"n": 1})
    assert (error["thread"], error["launch"]["block"]) == ([1, 0, 0], [16, 1, 1])
    assert [other["line"] for other in error["static"]["related"]] == [line_of("TAIL WRITE")]
    assert error["static"]["remedy"] in result.text
    assert "  when n = 1 (argv[1])\n" in result.text
    assert result.report["check"]["possible"] == []
    assert "--show-possible shows it" in result.text
    assert [idle["line"] for idle in result.report["check"]["unlaunched"]] == [line_of("IDLE")]

    manual = (PROGRAMS.parents[2] / "docs/check.md").read_text()
    summary = result.report["check"]
    fields = [*summary, *summary["accesses"][0], *error["static"], *error["static"]["inputs"][0]]
    assert [field for field in fields if f"`{field}`" not in manual] == []


def test_an_assumption_clears_it_and_a_possible_finding_does_not_fail():
    result = check("--assume", "n % 16 == 0", "--show-possible", "--require-checked", CHOICES)
    assert (result.status, result.report["errors"]) == (0, [])
    assert [error["line"] for error in result.report["check"]["possible"]] == [line_of("DATA")]
    assert "warpsan: possible out-of-bounds write" in result.text


def test_a_wrap_is_shown_on_request():
    result = check("--assume", "n % 16 == 0", "--wrap", CHOICES)
    (error,) = result.report["errors"]
    assert (error["line"], error["static"]["needs_wrap"]) == (line_of("WRAP"), True)
    assert error["witness"]["n"] >= 65536


def test_a_database_gives_each_file_its_flags_and_each_main_its_program(tmp_path):
    for name, size in (("roomy", 8), ("a tight", 7)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "main.cpp").write_text(MAIN)
        (tmp_path / name / "size.h").write_text(f"#define SIZE {size}\n")
    (tmp_path / "kernel.cu").write_text(KERNEL)
    (tmp_path / "flags.rsp").write_text("-DN=8\n")
    nvcc = (
        r"ccache /opt/bin/nvcc -forward-unknown-to-host-compiler -DNAME=\"a\ b\" -Wall -MD -MT k.o "
        '--options-file flags.rsp "--generate-code=arch=compute_80,code=[compute_80,sm_80]" '
        "-gencode arch=compute_100,code=sm_100 -Xptxas -v -x cu -c kernel.cu -o k.o"
    )
    entries = [
        {"directory": str(tmp_path), "file": "kernel.cu", "command": nvcc},
        {"directory": "roomy", "file": "main.cpp", "arguments": ["c++", "-O2", "-c", "main.cpp"]},
        {"directory": "a tight", "file": "main.cpp", "command": "g++ -std=gnu++17 -c main.cpp"},
        {"directory": ".", "file": "start.S", "command": "cc -c start.S"},
    ]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    result = check(tmp_path)
    assert result.places == [("kernel.cu", 2)], result.text
    assert "a tight" in result.report["errors"][0]["stacks"]["allocation"][0]["file"]
    assert result.report["check"]["counts"]["proved"] == 1


def test_no_gap_is_lost_and_a_per_thread_copy_is_followed(tmp_path):
    (tmp_path / "a.cu").write_text(
        "void far(char *), near(char *);\n"
        "int main() { char h[64], *d; cudaMalloc(&d, 32); far(d); near(d);\n"
        "cudaMemcpy2D(d, 8, h, 8, 8, 8, cudaMemcpyHostToDevice); }"
    )
    (tmp_path / "b.cpp").write_text("void far(char *);\nvoid near(char *d) { far(d); }")
    result = check("a.cu", "b.cpp", "--", "--default-stream=per-thread", cwd=tmp_path)
    assert [gap["line"] for gap in result.report["check"]["gaps"]] == [2, 2]
    assert result.places == [("a.cu", 3)]


def test_units_that_are_not_relocatable_are_replayed_apart(tmp_path):
    (tmp_path / "a.cu").write_text(
        "static __global__ void f(int *p) { p[threadIdx.x] = 1; }\n"
        "int main() { int *p; cudaMalloc(&p, 4); f<<<1, 2>>>(p); }"
    )
    (tmp_path / "b.cu").write_text("__global__ void f(int *p) { *p = 1; }")
    assert check("a.cu", "b.cu", "--", "-rdc=false", cwd=tmp_path).places == [("a.cu", 1)]


def test_a_kernel_that_is_not_there_is_not_clean(tmp_path):
    (tmp_path / "a.cu").write_text("__global__ void far(int *);\nint main() { far<<<1, 1>>>(0); }")
    result = check("--require-checked", tmp_path / "a.cu")
    assert (result.status, result.report["check"]["complete"]) == (1, False)
    assert "THE CHECK IS INCOMPLETE" in result.text


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("a.cu", "#error no good", "nvcc could not compile"),
        ("a.cpp", "", "there is no CUDA source"),
        ("a.txt", "", "a.txt is neither"),
        ("a.json", "[\n{]", "a.json:2: not valid JSON"),
        ("a.json", "{}", "is no compilation database"),
        ("a.json", '[{"file": "a.cu"}]', 'entry 1 of a.json has no "command"'),
        ("a.json", '[{"file": "gone.cu", "command": "nvcc"}]', "gone.cu: No such file"),
        ("a.json", '[{"file": "a.cu", "command": "nvcc @gone"}]', "cannot read the flags in"),
    ],
)
def test_bad_input_is_refused(tmp_path, name, text, complaint):
    (tmp_path / name).write_text(text)
    result = check(name, cwd=tmp_path)
    assert (result.status, result.report["check"]) == (125, None)
    assert complaint in result.text
    assert complaint in result.report["trouble"]


@pytest.mark.parametrize(
    ("ending", "complaint"),
    [
        (None, "not part of this installation"),
        ("exit 127", "cannot load LLVM 22 or Z3"),
        ("ulimit -c 0; kill -SEGV $$", "died while solving (Segmentation fault)"),
        ("kill -ALRM $$", "got stuck while solving"),
        ("exit 0", "gave up while solving"),
    ],
)
def test_a_checker_that_fails_is_never_taken_for_clean(copy, ending, complaint):
    if ending:
        script(copy / "warpsan-check", f'printf solving > "$TMPDIR/activity"; {ending}')
    result = check(CHOICES, build=copy)
    assert result.status == 125
    assert complaint in result.report["trouble"]


def test_a_finding_that_cannot_be_run_is_only_possible(copy):
    shutil.copy(BUILD / "warpsan-check", copy)
    script(copy / "warpsan-replay", "exit 1")
    result = check(CHOICES, build=copy)
    assert (result.status, result.report["errors"]) == (0, [])
    assert "  possible: its launch could not be run" in result.text
    assert "THE CHECK IS INCOMPLETE" in result.text

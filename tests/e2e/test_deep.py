"""--deep. On a GPU the real Sanitizer API patches the kernels. On the CPU device a stand-in plays
its part, which tests all of warpsan's side, the patch included."""

import os
import subprocess
import zlib
from pathlib import Path

import pytest
from programs import ARCH, BUILD, ROOT, TOOLKIT, Program
from stand_in import build_proxy, run_on_proxy
from tool import DEVICE, binary, execute

# The host code is not optimised, so that every launch keeps its own line.
FLAGS = (f"-gencode=arch={ARCH.replace('sm', 'compute')},code={ARCH}", "-g")
NO_PTX = Program("deep.cu", FLAGS, gpu_only=True)
# So that the program is built again when the patch changes.
PATCH_FILES = [*ROOT.glob("src/launch/deep/patch.*"), *ROOT.glob("src/abi/*.h")]
PATCH_HASH = zlib.crc32(b"".join(path.read_bytes() for path in sorted(PATCH_FILES)))
# A GPU would run the machine code, so this PTX is of no use to warpsan. The CPU device runs it.
CALLS_PATCH = Program(
    "deep.cu",
    (
        *FLAGS,
        "-gencode=arch=compute_80,code=compute_80",
        f"-DCALLS_PATCH={PATCH_HASH}",
        f"-I{ROOT}/src",
    ),
)
BLAS = Program("deep_blas.cu", (*FLAGS, "-lcublas"), gpu_only=True)
BUGS = NO_PTX.expectations

needs_gpu = pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU")
needs_stand_in = pytest.mark.skipif(DEVICE != "cpu", reason="is for the CPU device")


@pytest.fixture(scope="module")
def deep(warpsan, tmp_path_factory):
    proxy = DEVICE == "cpu" and build_proxy(tmp_path_factory.mktemp("api"), "sanitizer.c")

    def run(*arguments, options=(), kernels="", **variables):
        if not proxy:
            choice = f"--deep-kernels={kernels}" if kernels else "--deep"
            return warpsan(NO_PTX, *arguments, options=(choice, *options))
        settings = {"WARPSAN_DEEP": str(proxy), "WARPSAN_DEEP_KERNELS": kernels, **variables}
        command = [binary(CALLS_PATCH), *arguments]
        return run_on_proxy(proxy, command, options, WARPSAN_CPU_DEVICE="", **settings)

    return run


def test_correct_kernels_are_silent(deep):
    outcome = deep(*(case for case in NO_PTX.cases if case != "graph"))
    outcome.assert_clean()
    assert outcome.launches("deep") == outcome.launches("checked")
    assert "only partly checked, by --deep" in outcome.stderr


@pytest.mark.parametrize("case", BUGS)
def test_bug(deep, case):
    outcome = deep("--bug", case)
    outcome.assert_reports(BUGS[case])
    assert "survived" not in outcome.stdout


def test_report_names_thread_object_and_launch(deep):
    text = deep("--bug", "read_past_end").stderr
    assert "read of 4 bytes in void copy<int>(" in text
    assert "by thread (232,0,0) of block (3,0,0)" in text
    assert "0 bytes past the end of a 4000-byte global buffer (argument 2)" in text
    assert "with <<<4, 256>>>" in text
    assert "-lineinfo" not in text


def test_keep_going(deep):
    cases = ["write_one_byte", "before_start", "freed", "all_threads_fail"]
    outcome = deep("--bug", *cases, options=("--keep-going",))
    outcome.assert_reports(*(BUGS[case] for case in cases))
    assert outcome.stdout.endswith("survived\n")


@pytest.mark.parametrize("pattern", ["copy<char>", r"^(_Z\dcopyIc|(x*)+y)|nothing"])
def test_filter(deep, pattern):
    outcome = deep("--bug", "read_past_end", "write_one_byte", kernels=pattern)
    outcome.assert_reports(BUGS["write_one_byte"])
    assert (outcome.launches("deep"), outcome.launches("unchecked")) == (1, 1)
    assert "--deep-kernels leaves it out" in outcome.stderr


@pytest.mark.parametrize(
    "options",
    [("--kernel-name=kns=copyIc",), ("--kernel-name-exclude=kns=copyIi",), ("--launch-skip=1",)],
)
def test_other_filters(deep, options):
    outcome = deep("--bug", "read_past_end", "write_one_byte", options=options)
    outcome.assert_reports(BUGS["write_one_byte"])
    assert (outcome.launches("deep"), outcome.launches("unchecked")) == (1, 1)


def test_launches_past_the_count_are_no_failure(deep):
    outcome = deep("read_past_end", "freed", options=("--launch-count=1",))
    assert (outcome.launches("deep"), outcome.launches("unchecked")) == (1, 1)
    assert "--deep failed" not in outcome.stderr


def test_new_context_is_patched_again(deep):
    deep("--bug", "after_reset").assert_reports(BUGS["read_past_end"])


@needs_gpu
def test_graph(deep):
    outcome = deep("graph")
    outcome.assert_clean()
    assert outcome.launches("deep") == 6
    (error,) = deep("--bug", "graph").errors
    assert (error["kind"], error["access"]) == ("out-of-bounds", "read")


@needs_stand_in
def test_launch_that_is_not_announced_counts_as_unchecked(deep):
    outcome = deep("graph", "read_past_end")
    outcome.assert_unharmed()
    assert (outcome.launches("checked"), outcome.launches("unchecked")) == (1, 6)


@needs_stand_in
@pytest.mark.parametrize(
    "call", ["Subscribe", "EnableCallback", "AddPatches", "PatchInstructions", "PatchModule"]
)
def test_failure_of_the_api_is_told(deep, call):
    outcome = deep("read_past_end", FAILING_CALL=f"sanitizer{call}")
    assert (outcome.status, outcome.stdout) == (125, "ok\n")
    assert (outcome.launches("checked"), outcome.launches("unchecked")) == (0, 1)
    assert f"--deep failed in sanitizer{call}: SANITIZER_ERROR_NOT_SUPPORTED" in outcome.stderr


def test_summary_suggests_it(deep, warpsan):
    if DEVICE == "gpu":
        outcome = warpsan(NO_PTX, "read_past_end")
    else:
        outcome = deep("read_past_end", WARPSAN_DEEP="")
    assert outcome.launches("unchecked") == 1
    assert "; or run with --deep" in outcome.stderr


def test_cublas(warpsan):
    warpsan(BLAS, *BLAS.cases, options=("--deep",)).assert_clean()
    outcome = warpsan(BLAS, "--bug", "leading_dimension", options=("--deep",))
    outcome.assert_reports(BLAS.expectations["leading_dimension"])


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--deep", "--deep needs a GPU"),
        ("--deep-kernels=(", "takes a regular expression"),
        pytest.param("--deep-kernels=" + "(" * 50000, "too complex", id="nested"),
        pytest.param(f"--deep-kernels=^({'name|' * 1000}a)$", "needs a GPU", id="list"),
        (r"--deep-kernels=(^a$|^b$|^c$|^d$)|(.*)+e|f.{0,300}g|(h)\3", "needs a GPU"),
    ],
)
def test_refusal(option, message):
    outcome = execute([str(BUILD / "warpsan"), "--device=cpu", option, "echo", "ran"], {})
    assert (outcome.status, outcome.stdout) == (125, "")
    assert message in outcome.stderr


@needs_gpu
@pytest.mark.parametrize("library", ["/no/such/file", str(BUILD / "cpu/libcuda.so.1")])
def test_unusable_library(library):
    command = [str(BUILD / "warpsan"), "--deep", "echo", "ran"]
    outcome = execute(command, {"WARPSAN_SANITIZER_LIBRARY": library})
    assert (outcome.status, outcome.stdout) == (125, "")
    assert Path(library).name in outcome.stderr


def test_declarations_match_the_toolkit(tmp_path):
    folder = Path(os.environ.get("SANITIZER_INCLUDE", TOOLKIT / "compute-sanitizer/include"))
    if not (folder / "sanitizer.h").exists():
        pytest.skip("needs a toolkit with the Sanitizer API's headers")
    flags = [f"-I{folder}", f"-I{ROOT}/src", f"-I{TOOLKIT}/include"]
    source = ROOT / "tests/programs/sanitizer_declarations.cpp"
    subprocess.run(["c++", "-fsyntax-only", *flags, source], check=True)

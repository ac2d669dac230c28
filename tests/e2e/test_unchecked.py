"""Kernels that run unchanged: their redzones, and the faults that are traced to them."""

import pytest
from programs import ARCH, BLAS, LEVELS, Program

WITHOUT_PTX = (f"-gencode=arch={ARCH.replace('sm', 'compute')},code={ARCH}", "-g")
PROGRAMS = {
    # The host code is not optimised, so that every launch keeps its own line.
    "oversized": Program("unchecked.cu", (*LEVELS["O3"][:2], "-DOVERSIZED")),
    "no-ptx": Program("unchecked.cu", WITHOUT_PTX, gpu_only=True),
}
STRAY_WRITES = PROGRAMS["oversized"].expectations


@pytest.fixture(params=PROGRAMS)
def program(request):
    return PROGRAMS[request.param]


def launch_lines(error: dict) -> list[int]:
    return [suspect["stack"][0]["line"] for suspect in error["suspects"]]


@pytest.mark.parametrize("case", STRAY_WRITES)
def test_stray_write_is_traced_to_its_launch(warpsan, program, case):
    outcome = warpsan(program, "--bug", case)
    outcome.assert_reports(STRAY_WRITES[case])
    assert outcome.stdout == "survived\n"
    assert outcome.launches("checked") == 0
    assert "out-of-bounds write" in outcome.stderr.split("milestone")[0]


def test_report_has_the_buffer_and_the_offset(warpsan, program):
    outcome = warpsan(program, "--bug", "past_the_end")
    (error,) = outcome.errors
    assert (error["offset"], error["object"]["size"], error["object"]["argument"]) == (
        4096,
        4096,
        1,
    )
    assert program.line_of("allocation") in [
        frame["line"] for frame in error["stacks"]["allocation"]
    ]
    assert error["kernel"].startswith("fill(")
    assert error["thread"] is None
    assert "0 bytes past the end of a 4096-byte global buffer" in outcome.stderr
    assert warpsan(program, "--bug", "before_the_start").errors[0]["offset"] == -8
    assert warpsan(program, "--bug", "copied_redzone").errors[0]["object"]["argument"] == 2


def test_suspects_ran_since_the_last_check_and_the_likeliest_is_first(warpsan, program):
    (error,) = warpsan(program, "--bug", "among_others", options=("--no-proof",)).errors
    assert launch_lines(error) == [STRAY_WRITES["among_others"].line, program.line_of("later")]


def test_blocking_launches_leave_one_suspect(warpsan, program, monkeypatch):
    monkeypatch.setenv("CUDA_LAUNCH_BLOCKING", "1")
    (error,) = warpsan(program, "--bug", "over_the_neighbours").errors
    assert launch_lines(error) == [STRAY_WRITES["over_the_neighbours"].line]
    (error,) = warpsan(program, "--bug", "unmapped_far").errors
    assert launch_lines(error) == [program.line_of("unmapped_far")]


@pytest.mark.parametrize(
    ("case", "kind", "sizes"),
    [
        ("unmapped_far", "wild-pointer", [64]),
        ("unmapped_at_exit", "wild-pointer", []),
        ("misaligned", "misaligned", [64]),
        ("freed", "wild-pointer", [32, 32]),
    ],
)
def test_fault_is_traced_to_the_kernel_that_was_running(warpsan, program, case, kind, sizes):
    outcome = warpsan(program, "--bug", case)
    (error,) = outcome.errors
    assert (error["kind"], error["line"], outcome.status) == (kind, program.line_of(case), 1)
    assert launch_lines(error) == [program.line_of(case)]
    assert [buffer["size"] for buffer in error["suspects"][0]["buffers"]] == sizes
    if case == "freed":
        assert error["stacks"]["free"][0]["line"] == program.line_of("free")
        assert "argument 2 held a pointer to a freed 32-byte buffer" in outcome.stderr


def test_freed_argument_is_one_note(warpsan, program):
    outcome = warpsan(program, "freed")
    outcome.assert_unharmed()
    (note,) = outcome.report["notes"]
    assert "argument 2 of the unchecked kernel copy_view(" in note
    assert f"unchecked.cu:{program.line_of('free')})" in note


def test_correct_code_is_left_alone(warpsan, program):
    cases = [case for case in program.cases if case not in ("freed", "packed")]
    # Once with sparse buffers, and once with packed ones.
    outcome = warpsan(program, *cases, "packed", "slack_becomes_an_object", "threads")
    outcome.assert_unharmed()
    assert outcome.launches("unchecked") > 0
    assert "fill_first_row" not in str(outcome.report["notes"])


@pytest.mark.parametrize("case", BLAS.expectations)
def test_cublas_writes_past_its_matrix(warpsan, case):
    warpsan(BLAS, "--bug", case).assert_reports(BLAS.expectations[case])

"""What the program and the user see when there is an error, and when there is none."""

import re
import signal

import pytest
from programs import BEHAVIOUR, BUILD, NO_LINES, NO_PTX, RUNTIME
from tool import DEVICE, binary, execute

OVERFLOW = BEHAVIOUR.expectations["overflow"]
KERNEL = "demo::paint<float>(float, float*, int)"


def place(mark):
    return rf"\S*behaviour\.cu:{BEHAVIOUR.line_of(mark)}\b"


def assert_says(outcome, *patterns):
    assert [pattern for pattern in patterns if not re.search(pattern, outcome.stderr)] == []


def test_report_of_an_overflow(warpsan):
    outcome = warpsan(BEHAVIOUR, "--bug", "overflow")
    outcome.assert_reports(OVERFLOW)
    assert_says(
        outcome,
        rf"warpsan: out-of-bounds write of 4 bytes in (void )?{re.escape(KERNEL)}",
        rf"at \S*behaviour\.cu:{OVERFLOW.line} +cells\[i\] = value;",
        rf"inlined into .*{place('caller')}",
        r"by thread \(3,1,0\) of block \(1,2,0\)",
        r"8 bytes past the end of a 100-byte global buffer \(argument 2\)",
        rf"allocated at make_canvas.*{place('allocation')}",
        rf"launched at start_painting.*{place('launch')}.* with <<<\(2,3\), \(4,2\)>>>",
        r"called from case_overflow",
        r"1 error; 1 launch checked",
    )
    assert "warpsan" not in outcome.stdout

    assert (outcome.report["version"], outcome.report["device"]) == (1, DEVICE)
    (error,) = outcome.errors
    assert error["kernel"].endswith(KERNEL)
    assert (error["thread"], error["block"]) == ([3, 1, 0], [1, 2, 0])
    assert (error["offset"], error["object"]["size"]) == (108, 100)
    stacks = {event: [f["line"] for f in frames] for event, frames in error["stacks"].items()}
    assert stacks["device"] == [OVERFLOW.line, BEHAVIOUR.line_of("caller")]
    assert stacks["allocation"][0] == BEHAVIOUR.line_of("allocation")
    assert stacks["launch"][0] == BEHAVIOUR.line_of("launch")


def test_report_of_an_underflow(warpsan):
    outcome = warpsan(BEHAVIOUR, "underflow")
    assert_says(outcome, "12 bytes before the start of a 100-byte global buffer")


def test_report_of_a_use_after_free(warpsan):
    assert_says(
        warpsan(BEHAVIOUR, "stale"),
        "warpsan: use-after-free write of 4 bytes",
        "8 bytes into a freed 100-byte global buffer",
        rf"freed at drop_canvas.*{place('free')}",
        rf"allocated at make_canvas.*{place('allocation')}",
        rf"launched at start_painting.*{place('launch')}",
    )


def test_report_without_line_information(warpsan):
    outcome = warpsan(NO_LINES, "--bug", "overflow")
    (error,) = outcome.errors
    assert (error["kind"], error["file"], error["line"]) == ("out-of-bounds", None, None)
    assert_says(outcome, r"at PTX line \d+ +st\.global", "add -lineinfo")


def test_bad_store_never_happens(warpsan):
    outcome = warpsan(BEHAVIOUR, "victim_on_host")
    assert outcome.stdout.splitlines() == ["cudaErrorLaunchFailure", "victim 100", "ok"]
    assert [error["line"] for error in outcome.errors] == [BEHAVIOUR.line_of("overwrite")]
    assert outcome.status == 1, "the program itself exits with 0"


def test_keep_going_skips_bad_accesses_and_reports_each_site_once(warpsan):
    outcome = warpsan(BEHAVIOUR, "victim_on_device", options=("--keep-going",))
    assert outcome.stdout.splitlines() == ["cudaSuccess", "victim 101 102", "loaded 0 0 7", "ok"]
    sites = [BEHAVIOUR.line_of(f"stray_{access}") for access in ("load", "store", "atomic")]
    assert sorted(error["line"] for error in outcome.errors) == sites
    assert outcome.stderr.count("warpsan: out-of-bounds") == 3
    assert outcome.status == 1


@pytest.mark.parametrize("options", [(), ("--keep-going",)], ids=["plain", "keep"])
def test_own_assert_keeps_its_message_and_code(warpsan, options):
    outcome = warpsan(BEHAVIOUR, "own_assert", options=options)
    outcome.assert_unharmed()
    assert outcome.stdout.splitlines()[-2] == "cudaErrorAssert"
    assert "Assertion `a[0] == 12345` failed" in outcome.stderr


def test_own_trap_keeps_its_code_and_is_pointed_out(warpsan):
    outcome = warpsan(BEHAVIOUR, "own_trap")
    outcome.assert_unharmed()
    assert outcome.stdout.splitlines()[0] == "cudaErrorLaunchFailure"
    assert_says(outcome, "1 launch failed")


def test_refused_launch_is_pointed_out(warpsan):
    outcome = warpsan(RUNTIME, "refused_launch")
    assert outcome.launches("checked", "proved") == 2
    assert_says(outcome, "1 launch failed")


def test_output_of_the_program_is_untouched(warpsan):
    outcome = warpsan(BEHAVIOUR, "own_printf")
    outcome.assert_clean()
    assert outcome.stdout == "hello gpu 2\nok\n"


@pytest.mark.parametrize(
    "case", ["no_synchronise", "error_in_exit_handler", "crash_after_error", "error_in_child"]
)
def test_error_is_not_lost(warpsan, case):
    warpsan(BEHAVIOUR, case).assert_reports(OVERFLOW)


@pytest.mark.skipif(DEVICE != "cpu", reason="a GPU refuses such a launch")
def test_launch_in_a_forked_child_counts_as_unchecked(warpsan):
    outcome = warpsan(BEHAVIOUR, "launch_after_fork")
    assert (outcome.launches("checked", "proved"), outcome.launches("unchecked")) == (1, 1)
    assert_says(outcome, "fork before the first CUDA call")


def test_crash_without_an_error_still_leaves_a_report(warpsan):
    outcome = warpsan(BEHAVIOUR, "crash_without_error")
    assert (outcome.errors, outcome.launches("checked", "proved")) == ([], 1)
    assert outcome.status in (-signal.SIGKILL, 128 + signal.SIGKILL)
    assert "missed" not in outcome.stderr


def test_an_abrupt_end_before_a_wait_is_disclosed(warpsan):
    outcome = warpsan(BEHAVIOUR, "exit_without_waiting", options=("--no-proof",))
    assert_says(outcome, "without waiting for its last kernels")


@pytest.mark.skipif(DEVICE != "cpu", reason="only its memory is in files")
@pytest.mark.parametrize(("limit", "status"), [(1 << 30, 42), (1 << 20, 125)])
def test_a_limit_on_file_sizes_does_not_kill_the_program(limit, status):
    command = [str(BUILD / "warpsan"), "--device=cpu", binary(BEHAVIOUR), "own_exit_status"]
    assert execute(["prlimit", f"--fsize={limit}", *command], {}).status == status


@pytest.mark.skipif(DEVICE != "cpu", reason="NVIDIA's driver need not survive this itself")
def test_exit_from_a_signal_handler_does_not_hang(warpsan):
    assert [warpsan(BEHAVIOUR, "exit_from_signal_handler").status for _ in range(5)] == [42] * 5


def test_error_exit_code_applies_only_to_errors(warpsan):
    options = ("--error-exitcode", "9")
    assert warpsan(BEHAVIOUR, "own_exit_status", options=options).status == 42
    assert warpsan(BEHAVIOUR, "underflow", options=options).status == 9


def test_run_without_a_launch_is_pointed_out(warpsan):
    outcome = warpsan(BEHAVIOUR, "no_launch")
    outcome.assert_unharmed()
    assert_says(outcome, "NOTHING WAS CHECKED")


@pytest.mark.parametrize(
    ("program", "case", "passes"),
    [(BEHAVIOUR, "overflow", True), (BEHAVIOUR, "no_launch", False), (NO_PTX, "overflow", False)],
    ids=["checked", "no-launch", "no-ptx"],
)
def test_require_checked(warpsan, program, case, passes):
    outcome = warpsan(program, case, options=("--require-checked",))
    assert (outcome.stdout, outcome.errors) == ("ok\n", [])
    assert (outcome.status == 0) == passes

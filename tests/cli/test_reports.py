"""What the processes of a run find reaches the summary, the JSON report and the exit status."""

import json
import re

import pytest
from command import HELPERS, ROOT, check, compile_c, execute, marked_lines, needs_nvcc, nvcc


@pytest.mark.parametrize("ending", ["0", "9", "kill", "exec"])
def test_findings_survive_any_ending(warpsan, actor, ending):
    result = check(warpsan, actor, "checked", "error", ending)
    assert result.status == 1
    assert [error["kind"] for error in result.report["errors"]] == ["double-free"]
    assert result.report["kernels"][0]["checked"] == 1
    assert result.stderr.count("warpsan: double-free") == 1
    assert "warpsan: 1 error; 1 launch checked on the CPU device\n" in result.stderr


def test_processes_are_merged(warpsan, actor):
    script = '"$0" checked error error & "$0" checked unchecked error; wait'
    report = check(warpsan, "sh", "-c", script, actor).report
    assert len({error["process"] for error in report["errors"]}) == len(report["errors"]) == 2
    (kernel,) = report["kernels"]
    assert (kernel["name"], kernel["checked"], kernel["unchecked"]) == ("scale(float*, int)", 2, 1)
    why = {"reason": "no PTX", "remedy": "add a flag", "launches": 1}
    assert kernel["unchecked_reasons"] == [why]


def test_a_report_that_the_program_hid_is_shown_at_the_end(warpsan, actor):
    result = check(warpsan, "sh", "-c", '"$0" error 2>/dev/null', actor)
    assert result.stderr.count("warpsan: double-free") == 1


@pytest.mark.parametrize(
    ("flags", "acts", "status"),
    [
        ([], ["unchecked"], 0),
        (["--error-exitcode", "42"], ["error"], 42),
        (["--error-exitcode=42"], ["checked", "5"], 5),
        (["--error-exitcode=0"], ["error", "5"], 0),
        (["--require-checked"], ["checked"], 0),
        (["--require-checked"], [], 1),
        (["--require-checked", "--error-exitcode=42"], ["checked", "unchecked"], 42),
        (["--require-checked", "--error-exitcode=0"], [], 1),
        (["--require-checked"], ["5"], 5),
    ],
)
def test_exit_status(warpsan, actor, flags, acts, status):
    assert check(warpsan, *flags, actor, *acts).status == status


def test_a_run_with_no_launch_says_so(warpsan):
    assert "NOTHING WAS CHECKED: the program launched no kernel" in check(warpsan, "true").stderr


def test_a_host_error_names_the_users_frames(warpsan, actor):
    result = check(warpsan, actor, "error", cwd=HELPERS)
    (free,), (call,) = (marked_lines(HELPERS / "actor.c", mark) for mark in ("FREE", "CALL"))
    assert (
        f"  at release (actor.c:{free})    pretend_double_free(); /* FREE */\n"
        f"    called from main (actor.c:{call})\n"
    ) in result.stderr
    (error,) = result.report["errors"]
    assert (error["file"], error["line"]) == (str(HELPERS / "actor.c"), free)
    assert [frame["function"] for frame in error["stacks"]["call"]] == ["release", "main"]


@pytest.mark.parametrize(("flag", "place"), [("-g0", r"release \(bare\+0x"), ("-s", r"bare\+0x")])
def test_without_debug_information_the_flag_is_named(warpsan, tmp_path, flag, place):
    library = warpsan.parent / "libwarpsan.so"
    program = compile_c(tmp_path / "bare", flag, HELPERS / "actor.c", library)
    result = check(warpsan, program, "error")
    assert re.search(f"  at {place}", result.stderr)
    assert "add -g to nvcc" in result.stderr
    assert result.report["errors"][0]["file"] is None


@pytest.mark.parametrize(
    ("name", "vendor", "advice"),
    [
        ("libcublas.so.13", "libcublas.so.13", None),
        ("libown.so", "none", "libown.so has no source"),
    ],
)
def test_a_library_gets_advice_that_its_user_can_follow(warpsan, tmp_path, name, vendor, advice):
    source, ours = HELPERS / "caller.c", warpsan.parent / "libwarpsan.so"
    library = compile_c(tmp_path / name, "-shared", "-fPIC", "-DLIBRARY", source, ours)
    program = compile_c(tmp_path / "app", "-g", source, library, f"-Wl,-rpath-link,{ours.parent}")
    result = check(warpsan, program)
    assert result.stdout == f"{vendor}\n"
    assert "add -g to nvcc" not in result.stderr
    assert advice in result.stderr if advice else "source lines" not in result.stderr


def test_an_error_in_a_host_call_is_not_said_to_be_unchecked(warpsan, actor):
    summary = "warpsan: 1 error; 0 launches checked on the CPU device\n"
    assert check(warpsan, actor, "error").stderr.endswith(summary)


@needs_nvcc
@pytest.mark.parametrize("flags", ["-g", "-g -O3", "-O0", "-O3"])
def test_launch_stubs_are_hidden(warpsan, tmp_path, flags):
    calls = ["LaunchKernel", "GetKernel", "PushCallConfiguration", "PopCallConfiguration"]
    wraps = [f"-Xlinker=--wrap=__cuda{call}" for call in calls]
    source = HELPERS / "launches.cu"
    library = [f"-L{warpsan.parent}", "-lwarpsan"]
    program = nvcc(tmp_path / "launches", *flags.split(), source, *wraps, *library)
    errors = check(warpsan, program).report["errors"]
    stacks = [[frame["function"] for frame in error["stacks"]["launch"]] for error in errors]
    assert stacks == [["main"]] * 4
    lines = marked_lines(source, "LAUNCH") if "-g" in flags else [None] * 4
    assert [error["line"] for error in errors] == lines


def test_an_unwritable_report_stops_the_run_before_it_starts(warpsan, tmp_path):
    result = execute(warpsan, "--report-json", tmp_path / "absent/report.json", "echo", "ran")
    assert (result.status, result.stdout) == (125, "")
    assert "cannot write" in result.stderr


def test_a_report_that_does_not_fit_is_trouble(warpsan):
    result = execute(warpsan, "--device=cpu", "--report-json=/dev/full", "echo", "ran")
    assert (result.status, result.stdout) == (125, "ran\n")


def test_a_log_that_does_not_fit_loses_no_result(warpsan, actor):
    result = execute(warpsan, "--device=cpu", "--log-file=/dev/full", actor, "error", "9")
    for part in ("No space left", "Double free", "SUMMARY: 1 error", "own exit status was 9"):
        assert part.lower() in result.stderr.lower()


def test_a_report_that_the_program_removed_is_made_again(warpsan, tmp_path):
    report = tmp_path / "report.json"
    execute(warpsan, "--device=cpu", "--report-json", report, "rm", report)
    assert json.loads(report.read_text())["version"] == 1


def field_names(value) -> set[str]:
    if isinstance(value, dict):
        return set(value) | field_names(list(value.values()))
    return set().union(*map(field_names, value)) if isinstance(value, list) else set()


def test_the_manual_has_every_field(warpsan, actor):
    names = field_names(check(warpsan, actor, "error", "unchecked").report)
    manual = (ROOT / "docs/reports.md").read_text()
    assert "remedy" in names
    assert [name for name in names if f"`{name}`" not in manual] == []

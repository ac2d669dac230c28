"""The program runs as it would without warpsan."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest
from command import check, compile_c, execute

COUNT_SIGNALS = """
import signal, sys
wanted = [int(sys.argv[1])]
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
count = 0
while signal.sigtimedwait(wanted, 0.3 if count else 30):
    count += 1
sys.exit(40 + count)
"""


def start(warpsan, *arguments) -> subprocess.Popen:
    """Returns once the program has said that it is ready."""
    process = subprocess.Popen([warpsan, "--device=cpu", *arguments], stdout=subprocess.PIPE)
    assert process.stdout and process.stdout.readline() == b"ready\n"
    return process


def test_input_output_and_status_are_the_programs(warpsan):
    result = check(warpsan, "sh", "-c", "cat; exit 7", input="some input")
    assert (result.status, result.stdout) == (7, "some input")
    assert result.report["program"]["exit_status"] == 7


def test_the_program_inherits_nothing_extra(warpsan):
    show = ["sh", "-c", "ls /proc/self/fd; grep -E 'Sig(Blk|Ign)' /proc/self/status"]
    assert check(warpsan, *show).stdout == execute(*show).stdout


def test_a_program_that_cannot_start(warpsan, tmp_path):
    missing = check(warpsan, tmp_path / "absent")
    assert missing.status == 127
    assert "absent: No such file" in missing.report["trouble"]
    (tmp_path / "data").touch()
    assert check(warpsan, tmp_path / "data").status == 126


def test_a_crash_is_passed_on(warpsan):
    result = check(warpsan, "sh", "-c", "ulimit -c 0; kill -SEGV $$")
    assert result.status == -signal.SIGSEGV
    assert result.report["program"]["signal"] == signal.SIGSEGV


def test_an_ignored_sigchld_loses_no_status(warpsan):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    assert check(warpsan, "sh", "-c", "exit 3", preexec_fn=ignore).status == 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1], ids=str)
def test_a_signal_reaches_the_program_once(warpsan, number):
    with start(warpsan, sys.executable, "-c", COUNT_SIGNALS, str(int(number))) as process:
        process.send_signal(number)
        assert process.wait(30) == 41


def test_control_c_reaches_the_program_once(warpsan):
    command = [warpsan, "--device=cpu", sys.executable, "-c", COUNT_SIGNALS, "2"]
    child, terminal = pty.fork()
    if child == 0:
        os.execv(warpsan, command)
    assert os.read(terminal, 5) == b"ready"
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 41
    os.close(terminal)


def test_a_terminated_run_still_writes_its_report(warpsan, tmp_path):
    report = tmp_path / "report.json"
    script = "echo ready; exec sleep 60"
    with start(warpsan, f"--report-json={report}", "sh", "-c", script) as process:
        process.terminate()
        assert process.wait(30) == -signal.SIGTERM
    assert json.loads(report.read_text())["program"]["signal"] == signal.SIGTERM


def test_killing_warpsan_kills_the_program(warpsan, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with start(warpsan, "sh", "-c", "echo ready; exec sleep 60") as process:
        process.kill()
        assert process.communicate(timeout=30)[0] == b""  # the pipe closes when the program ends


def test_the_users_libraries_are_kept(warpsan):
    environment = {**os.environ, "LD_PRELOAD": "libm.so.6", "LD_LIBRARY_PATH": "/mine"}
    environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"  # in case warpsan is built with ASan
    result = check(warpsan, "printenv", "LD_PRELOAD", "LD_LIBRARY_PATH", env=environment)
    folder = warpsan.parent.resolve()
    assert result.stdout.splitlines() == [
        f"{folder}/libwarpsan.so:{folder}/cpu/libcudart.so.13:libm.so.6",
        f"{folder}/cpu:/mine",
    ]


@pytest.mark.parametrize("name", ["plain", "with space", "with:colon", "with$ORIGIN"])
def test_an_installed_copy_finds_its_library(warpsan, actor, tmp_path, name):
    prefix = tmp_path / name
    shutil.copytree(warpsan.parent, prefix / "lib/warpsan")
    (prefix / "bin").mkdir()
    (prefix / "lib/warpsan/warpsan").rename(prefix / "bin/warpsan")
    (tmp_path / "link").symlink_to(prefix / "bin/warpsan")
    result = check(tmp_path / "link", actor, "checked", env={**os.environ, "TMPDIR": str(prefix)})
    assert result.stderr == "warpsan: no errors; 1 launch checked on the CPU device\n"
    assert sorted(path.name for path in prefix.iterdir()) == ["bin", "lib"]
    assert (prefix / "lib/warpsan/libwarpsan.so").exists()


def test_a_missing_library_is_trouble(warpsan, tmp_path):
    result = check(shutil.copy(warpsan, tmp_path), "true")
    assert result.status == 125
    assert "cannot find libwarpsan.so" in result.stderr


def test_a_static_program_is_said_to_be_unchecked(warpsan, tmp_path):
    (tmp_path / "empty.c").write_text("int main(void) { return 0; }")
    result = check(warpsan, compile_c(tmp_path / "empty", "-static", tmp_path / "empty.c"))
    assert "NOTHING WAS CHECKED: the program did not load warpsan's library" in result.stderr

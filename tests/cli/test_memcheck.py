"""compute-sanitizer's command line and output, option files, suppressions, SARIF and colour.

Most tests show a saved report, which has errors of many kinds. tests/python has those that launch.
"""

import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from command import BUILD, check, execute

FIRST = Path(__file__).resolve().parent / "saved/first-release.json"

HEADINGS = [
    "Host API memory access error at host access to ADDRESS of size 132 bytes",
    "Invalid __global__ write of size 4 bytes",
    "Invalid __global__ atomic of size 4 bytes",
    "Invalid __shared__ write of size 4 bytes",
    "Invalid __global__ write of size 1 bytes",
    "Invalid __global__ write of size 4 bytes",
    "Malloc/Free error encountered : Double free",
    "Leaked 100 bytes at ADDRESS",
]


def show(*flags, report=FIRST, **options):
    return execute(BUILD / "warpsan", "report", *flags, report, **options)


def defects(text):
    """The lines that CTest counts."""
    return [re.sub(r"0x\w+", "ADDRESS", line) for line in re.findall(r"== ([A-Z][a-z].*)", text)]


def edited(folder, **fields):
    report = json.loads(FIRST.read_text())
    report["errors"][1].update(fields)
    (folder / "edited.json").write_text(json.dumps(report))
    return folder / "edited.json"


def test_each_error_is_one_defect(tmp_path):
    shown = show("--tool", "memcheck", report=edited(tmp_path, source="if (x == Nothing) *p = 1;"))
    lines = shown.stdout.splitlines()
    assert defects(shown.stdout) == HEADINGS
    assert all(line.startswith("=========") for line in lines)
    assert (lines[0], lines[-1]) == (
        "========= COMPUTE-SANITIZER",
        "========= ERROR SUMMARY: 8 errors",
    )
    assert lines[-2] == "========= LEAK SUMMARY: 100 bytes leaked in 1 allocations"
    assert "and is 33 bytes after the nearest allocation at " in shown.stdout
    assert shown.status == 1


@pytest.mark.parametrize(
    ("flag", "there", "gone"),
    [
        ("--show-backtrace=no", "by thread", "Host Frame"),
        ("--demangle=simple", " at scale in app.cu:2\n", "at scale("),
        ("--demangle=no", " at _Z5scalePfPKi in ", "at scale("),
        ("--strip-paths=off", " in /tmp/app/app.cu:2\n", " in app.cu"),
        ("--language=fortran", "by thread (1,1,1) in block (1,1,1)", "(0,0,0)"),
        ("--prefix=#", "\n# ERROR SUMMARY: 8", "===="),
        ("--check-exit-code=no", "8 errors", "Target application"),
        ("--check-device-heap=no", "1 error suppressed", "grab(int) in"),
        ("--print-limit=2", "6 errors were not printed", "atomic of size"),
        ("--padding=32", "note: --padding has no effect", "there is no option"),
    ],
)
def test_options_of_the_output(flag, there, gone):
    plain, shown = show("--tool=memcheck").stdout, show("--tool=memcheck", flag).stdout
    assert there in shown
    assert gone not in shown
    assert plain != shown


def test_ctest_counts_the_defects(warpsan, actor, tmp_path):
    if not shutil.which("ctest"):
        pytest.skip("needs CMake")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(p NONE)\ninclude(CTest)\n"
        f"add_test(good {actor} unchecked)\nadd_test(bad {actor} error kill)\n"
    )
    tool = [f"-DMEMORYCHECK_COMMAND={warpsan}", "-DMEMORYCHECK_TYPE=CudaSanitizer"]
    execute("cmake", *tool, ".", cwd=tmp_path)
    done = execute("ctest", "-T", "memcheck", cwd=tmp_path)
    assert re.findall(r"MemCheck: #\d: (\w+) \.+ +Defects: (\d+)", done.stdout) == [("bad", "1")]


def test_the_log_has_all_processes_and_standard_error_nothing(warpsan, actor, tmp_path):
    script = f"{actor} error; cd /; {actor} error 2> /dev/null"
    flags = ["--log-file", "a%%%q{WARPSAN_ABSENT}.log"]
    result = check(warpsan, *flags, "sh", "-c", script, cwd=tmp_path)
    log = (tmp_path / "a%.log").read_text()
    assert defects(log) == ["Malloc/Free error encountered : Double free"] * 2
    assert log.endswith("========= ERROR SUMMARY: 2 errors\n")
    assert (result.stderr, result.status) == ("", 1)


def test_a_log_on_standard_output_is_warpsans_own(warpsan, actor):
    flags = ["--log-file=/dev/stdout", "--output-style=warpsan"]
    result = check(warpsan, *flags, "sh", "-c", f"{actor} error > /dev/null")
    assert (result.stdout.count("warpsan: double-free"), result.stderr) == (1, "")


def test_the_print_limit_is_for_the_whole_run(warpsan, actor):
    result = check(warpsan, "--print-limit=1", "sh", "-c", f"{actor} error; {actor} error 2>&-")
    assert (result.stderr.count("double-free"), len(result.report["errors"])) == (1, 2)
    assert "1 error not printed" in result.stderr


def test_quiet(warpsan, actor):
    assert check(warpsan, "-q", "--tool=memcheck", actor, "checked").stderr == ""
    assert (
        "ERROR SUMMARY: 1 error" in check(warpsan, "-q", "--tool=memcheck", actor, "error").stderr
    )


def test_the_environment(warpsan):
    flags = ["--force-blocking-launches", "--preload-library", "libm.so.6,libdl.so.2"]
    result = check(warpsan, *flags, "printenv", "CUDA_LAUNCH_BLOCKING", "LD_PRELOAD")
    assert result.stdout.startswith("1\nlibm.so.6:libdl.so.2:")


def test_save_and_read(warpsan, actor, tmp_path):
    run = check(warpsan, "--save", tmp_path / "saved", actor, "error")
    assert execute(warpsan, "--read", tmp_path / "saved").stdout == run.stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--tool", "racecheck"], "there is no --tool racecheck"),
        (["--tool=initcheck"], "there is no --tool initcheck"),
        (["--xml"], "--xml needs --save"),
        (["--mode=attach"], "cannot attach"),
        (["--kernel-name", "scale"], "it must start with kernel_name="),
        (["--kernel-name", "kns=a,regex=("], "'(' is no regular expression"),
        (["--deep-kernels=a{9999}{9999}"], "or too complex"),
        (["-c-1"], "there is no option -c-1"),
        (["--check-exit-code=perhaps"], "takes yes or no"),
        (["@absent"], "cannot read the option file absent"),
        (["@itself"], "does itself name itself?"),
        (["@open"], "a quote that is not closed"),
        (["--suppressions=open"], "cannot read the suppressions in open, line 1"),
    ],
)
def test_mistakes_stop_the_run_and_leave_a_log(warpsan, tmp_path, arguments, complaint):
    (tmp_path / "itself").write_text("@itself @itself")
    (tmp_path / "open").write_text("--prefix 'a")
    result = check(warpsan, "--log-file=log", *arguments, "echo", "ran", cwd=tmp_path)
    assert (result.status, result.stdout) == (125, "")
    assert complaint in result.stderr
    assert "SUMMARY" not in (tmp_path / "log").read_text()


def test_option_files(warpsan, actor, tmp_path):
    (tmp_path / "outer").write_bytes(
        b"\xef\xbb\xbf# it's a comment\r\n--error-exitcode \\\r\n 7 --options-file 'in ner'\r\n"
    )
    (tmp_path / "in ner").write_text('--prefix="a \\"b\\" #"\\ c --error-exitcode=8')
    result = check(warpsan, "@outer", actor, "error", cwd=tmp_path)
    assert result.stderr.startswith('a "b" # c COMPUTE-SANITIZER\n')
    assert result.status == 8
    assert check(warpsan, "echo", "@outer", cwd=tmp_path).stdout == "@outer\n"


def test_xml_is_well_formed_whatever_the_source(tmp_path):
    source = "a < b && c > d ]]> \x01 \uffff"
    show("--xml", "--save", tmp_path / "out.xml", report=edited(tmp_path, source=source))
    records = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [record.findtext("kind") for record in records] == [
        "Api",
        *["Precise"] * 5,
        "Api",
        "Leak",
    ]
    assert records[1].findtext("where/source") == "a < b && c > d ]]> \\x01 \ufffd"
    assert records[1].findtext("hostStack/frame/line") == "24"
    # As compute-sanitizer 13.0 words them.
    assert [records[1].findtext(path) for path in ("what/text", "where/func")] == [
        "Invalid __global__ write of size 4 bytes is out of bounds",
        "scale",
    ]
    assert [records[7].findtext(f"what/{name}") for name in ("text", "type")] == [
        "Leaked 100 bytes",
        "generic",
    ]


@pytest.mark.parametrize("flags", [["--gen-suppressions"], ["--xml", "--save"]], ids=str)
def test_saved_errors_suppress_themselves_however_the_file_was_saved(tmp_path, flags):
    file = tmp_path / "known.xml"
    show(*flags, file)
    text = file.read_text()
    for content in (
        text.encode(),
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        ("\n" + re.sub(r"<(source|kind)>", r"<!-- why --><\1>\n\t", text)).encode(),
    ):
        file.write_bytes(content)
        shown = show("--suppressions", file)
        assert ("warpsan: no errors; " in shown.stdout, shown.status) == (True, 3)
        assert "  8 errors suppressed\n" in shown.stdout


def test_a_generated_suppression_follows_its_line_and_fits_no_other(tmp_path):
    show("--gen-suppressions", tmp_path / "known.xml")
    for fields, count in [
        ({"line": 70, "file": "/moved/app.cu", "address": "0x1"}, 8),
        ({"source": "out[0] = 1;"}, 7),
        ({"file": "/tmp/app/other-app.cu"}, 7),
        ({"kind": "use-after-free"}, 7),
    ]:
        shown = show("--suppressions", tmp_path / "known.xml", report=edited(tmp_path, **fields))
        assert f"  {count} errors suppressed\n" in shown.stdout


@pytest.mark.parametrize(
    ("record", "outcome"),
    [
        ("<kind>Precise</kind>", "5 errors suppressed"),
        (r"<kind>.*</kind><what><size>\d{3}</size></what>", "2 errors suppressed"),
        ("<kind>Precise</kind><where><func>scal</func></where>", "8 errors; "),
        ("<kind>Api</kind><what><api>cudaMalloc</api></what>", "8 errors; "),
        (
            "<kind>Api</kind><hostStack><frame><func>main</func></frame></hostStack>",
            "2 errors supp",
        ),
        (
            "<kind>Api</kind><hostStack><frame/><frame><func>main</func></frame></hostStack>",
            "8 errors; ",
        ),
        ("<kind>^(?:[[:upper:]]|[]()])+?\\w{2,40}(x*)?$</kind>", "8 errors suppressed"),
        ("<kind>a{9999}{9999}</kind>", "8 errors; "),
        (r"<kind>(|)(\1\1)*</kind>", "8 errors; "),
        (f"<kind>P{'+' * 30}x</kind>", "8 errors; "),
        pytest.param(f"<kind>{'(' * 60000}</kind>", "8 errors; ", id="nested groups"),
        ("", "line 1: a record has no <kind>"),
        ("<a>" * 100, "nested too deeply"),
    ],
)
def test_written_suppressions(tmp_path, record, outcome):
    file = tmp_path / "known.xml"
    file.write_text(f"<ComputeSanitizerOutput><record>{record}</record></ComputeSanitizerOutput>")
    shown = show("--suppressions", file)
    assert outcome in shown.stdout + shown.stderr


def test_a_run_obeys_suppressions_and_never_writes_over_them(warpsan, actor, tmp_path):
    file = tmp_path / "known.xml"
    assert check(warpsan, "--gen-suppressions", file, actor, "error").status == 1
    assert execute(warpsan, "--suppressions", file, "--save", file, "true").status == 125
    result = check(warpsan, "--suppressions", file, actor, "error", "settings")
    assert (result.status, result.report["errors"], result.report["suppressed"]) == (0, [], 1)
    assert "double-free" not in result.stderr
    assert "keep_going=1" in result.stdout


def test_sarif(tmp_path):
    report = edited(tmp_path, file=str(tmp_path / "src/a b.cu"), text="warpsan: p[0] = {0}\n")
    show("--report-sarif=out.sarif", report=report, cwd=tmp_path)
    (run,) = json.loads((tmp_path / "out.sarif").read_text())["runs"]
    result = run["results"][1]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("src/a%20b.cu", 2)
    assert (result["ruleId"], result["message"]["text"]) == ("out-of-bounds", r"p\[0\] = {{0}}")
    assert {each["ruleId"] for each in run["results"]} <= {
        rule["id"] for rule in run["tool"]["driver"]["rules"]
    }
    assert "1 launch failed" in str(run["invocations"][0]["toolExecutionNotifications"])


@pytest.mark.parametrize(
    ("flags", "variables", "is_coloured"),
    [([], {}, True), ([], {"NO_COLOR": "1"}, False), (["--color=never"], {}, False)],
)
def test_colour_on_a_terminal(warpsan, actor, flags, variables, is_coloured):
    reader, terminal = os.openpty()
    script = f'exec "$@" 2> {os.ttyname(terminal)}'
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    execute(
        "sh", "-c", script, "sh", warpsan, "--device=cpu", *flags, actor, "error", env=environment
    )
    os.write(terminal, b"END")
    text = b""
    while not text.endswith(b"END"):
        text += os.read(reader, 4096)
    os.close(terminal)
    os.close(reader)
    assert text.count(b"\033[1;31mwarpsan: ") == (2 if is_coloured else 0)

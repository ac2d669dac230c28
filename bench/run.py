#!/usr/bin/env python3
"""Time programs natively, under warpsan and under compute-sanitizer, and time the CPU device.

A program is any executable that prints `kernel_ms X` and `checksum HEX`. The exit status is 1 if
a program failed, if warpsan changed its output, reported an error or left a launch unchecked, or
if the allocator exceeded a limit.
"""

import argparse
import contextlib
import json
import math
import os
import re
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

MIB = 1 << 20

# What warpsan's allocator may cost over native: a fixed amount, a page for each buffer of a page
# or more, as much again as the smaller buffers take natively, and a factor in time.
FIXED_ALLOWANCE = 32 * MIB
PAGE = 2 * MIB
ALLOCATION_TIME_LIMIT = 2.0

# The largest programs hold over a GiB of device memory each.
MAX_WARM_UP_JOBS = 8

# The CPU device's targets: thread-instructions a second on one core, and a factor on more.
INTERPRETER = "interpreter"
ONE_CORE_TARGET = 500e6
SCALING_TARGET = "10x on 16"

HAS_GPU = Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()

CELL_WIDTH = 9
VALUE_LINE = re.compile(r"^([a-z_]+) (\S+)$", re.MULTILINE)


@dataclass(frozen=True)
class Tool:
    """A way to run a program. An empty command runs it natively."""

    name: str
    command: Sequence[str]
    timeout: float
    is_warpsan: bool = False


@dataclass
class Run:
    """One process. `problem` is a failure; `remark` is only worth showing."""

    seconds: float = 0.0
    timed_out: bool = False
    values: dict[str, str] = field(default_factory=dict)
    launches: dict[str, int] = field(default_factory=dict)
    problem: str = ""
    remark: str = ""

    def number(self, name: str) -> float:
        """The value that the program printed under `name`, or NaN."""
        try:
            return float(self.values[name])
        except (KeyError, ValueError):
            return math.nan


@dataclass(frozen=True)
class Ratio:
    value: float
    lower_bound: bool = False


@dataclass
class Result:
    """One program under every tool. A tool that failed has no ratios."""

    native: Run
    runs: dict[str, Run] = field(default_factory=dict)
    kernel: dict[str, Ratio] = field(default_factory=dict)
    process: dict[str, Ratio] = field(default_factory=dict)


@dataclass
class AllocationResult:
    """One allocation scenario. Costs are MiB over native, or a ratio of times."""

    native: Run
    runs: dict[str, Run] = field(default_factory=dict)
    costs: dict[str, float] = field(default_factory=dict)
    limit: float | None = None


def execute(command: Sequence[str], timeout: float) -> tuple[Run, str]:
    """Run a command to its end or its time limit. Also returns what it printed."""
    start = time.perf_counter()
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
            start_new_session=True,
        )
    except OSError as error:
        return Run(problem=f"cannot run {command[0]}: {error.strerror}"), ""
    with process:
        try:
            output, errors = process.communicate(timeout=timeout)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as interruption:
            # The whole group: a tool's child would otherwise keep the GPU busy for later runs.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if isinstance(interruption, KeyboardInterrupt):
                raise
            # The pipes close when the last process of the group is gone.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=10)
            return Run(timeout, timed_out=True, problem=f"stopped after {timeout:g} s"), ""
    run = Run(time.perf_counter() - start, values=dict(VALUE_LINE.findall(output)))
    if process.returncode != 0:
        status = process.returncode
        lines = (errors.strip() or output.strip()).splitlines()
        run.problem = f"exit status {status}" if status > 0 else f"signal {-status}"
        if lines:
            run.problem += ": " + " | ".join(line.strip() for line in lines[-3:])[-240:]
    return run, output + errors


def check_report(run: Run, path: Path, expect_launches: bool) -> None:
    """Hold a warpsan run to its JSON report: no error, and no launch left unchecked."""
    try:
        report = json.loads(path.read_text(encoding="utf-8"))
        errors, kernels = report["errors"], report["kernels"]
        run.launches = {
            kind: sum(kernel[kind] for kernel in kernels)
            for kind in ("checked", "proved", "unchecked")
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        run.problem = run.problem or f"no usable report: {type(error).__name__}: {error}"
        return
    if errors:
        first = errors[0]
        place = f"{first.get('file')}:{first.get('line')}"
        run.problem = f"{len(errors)} reported, the first {first.get('kind')} at {place}"
    elif run.problem:
        return
    elif run.launches["unchecked"]:
        kernel = next(kernel for kernel in kernels if kernel["unchecked"])
        run.problem = f"{run.launches['unchecked']} launches unchecked: {json.dumps(kernel)[:240]}"
    elif expect_launches and not any(run.launches.values()):
        run.problem = "no launch was checked"


def run_under(
    tool: Tool, command: Sequence[str], wanted: Sequence[str], expect_launches: bool = True
) -> Run:
    """Run a program that must print the `wanted` values."""
    with tempfile.TemporaryDirectory(prefix="warpsan-bench-") as folder:
        report = Path(folder, "report.json")
        options = ["--report-json", str(report)] if tool.is_warpsan else []
        run, text = execute([*tool.command, *options, *command], tool.timeout)
        if tool.is_warpsan and not run.timed_out:
            check_report(run, report, expect_launches)
    if summary := re.search(r"^=+ (ERROR SUMMARY: [1-9].*)", text, re.MULTILINE):
        run.remark = summary[1]
    for name in wanted:
        usable = name in run.values if name == "checksum" else run.number(name) > 0
        if not usable:
            run.problem = run.problem or f"printed no usable {name}"
    return run


def time_program(tool: Tool, program: Path) -> Run:
    return run_under(tool, [str(program)], ["kernel_ms", "checksum"])


def warm_cache(tools: Sequence[Tool], commands: Sequence[Sequence[str]]) -> None:
    """Compile every twin. A failure here comes back in the timed run, which shows it."""
    start = time.perf_counter()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_WARM_UP_JOBS)) as pool:
        jobs = [pool.submit(run_under, tool, command, []) for tool in tools for command in commands]
    for job in jobs:
        job.result()
    print(f"twin cache warmed in {time.perf_counter() - start:.1f} s")


def compare_checksums(result: Result, native: Tool, program: Path) -> None:
    """Fail each tool that changed the output, unless native varies by itself."""
    expected = result.native.values["checksum"]
    differing = [
        run
        for run in result.runs.values()
        if not run.problem and not run.timed_out and run.values["checksum"] != expected
    ]
    if not differing:
        return
    again = time_program(native, program)
    if not again.problem and again.values["checksum"] != expected:
        result.native.remark = "not repeatable, so checksums were not compared"
        return
    for run in differing:
        run.problem = f"checksum {run.values['checksum']}, but native has {expected}"


def measure_program(program: Path, native: Tool, tools: Sequence[Tool]) -> Result:
    result = Result(time_program(native, program))
    if result.native.problem:
        return result
    for tool in tools:
        run = result.runs[tool.name] = time_program(tool, program)
        if run.timed_out and not tool.is_warpsan:
            run.problem, run.remark = "", run.problem
        if run.problem:
            continue
        result.process[tool.name] = Ratio(run.seconds / result.native.seconds, run.timed_out)
        # The time limit says nothing of how that time was split, so it bounds no kernel time.
        if not run.timed_out:
            kernel_ratio = run.number("kernel_ms") / result.native.number("kernel_ms")
            result.kernel[tool.name] = Ratio(kernel_ratio)
    compare_checksums(result, native, program)
    return result


def measure_allocations(
    command: Sequence[str], native: Tool, tools: Sequence[Tool]
) -> AllocationResult:
    timed = command[-1].startswith("time-")
    quantity = "elapsed_ms" if timed else "used_bytes"
    base = run_under(native, command, [quantity])
    result = AllocationResult(base)
    if base.problem:
        return result
    if timed:
        result.limit = ALLOCATION_TIME_LIMIT
    else:
        pages = PAGE * base.number("large_buffers")
        result.limit = (FIXED_ALLOWANCE + pages + base.number("small_bytes")) / MIB
    for tool in tools:
        run = result.runs[tool.name] = run_under(tool, command, [quantity], not timed)
        if run.problem:
            continue
        ours, theirs = run.number(quantity), base.number(quantity)
        cost = result.costs[tool.name] = ours / theirs if timed else (ours - theirs) / MIB
        if cost > result.limit:
            run.problem = "over the limit"
    return result


def measure_interpreter(build: Path, native: Tool) -> dict[int, Run]:
    """Naive GEMM on the CPU device, by the number of host threads."""
    setting = os.environ.get("WARPSAN_CPU_THREADS", "")
    most = (setting.isdigit() and int(setting)) or len(os.sched_getaffinity(0))
    command = [
        sys.executable,
        str(Path(__file__).with_name("interpreter.py")),
        str(build.absolute() / "cpu" / "libcuda.so.1"),
        str(build.absolute() / "bench-shared" / "gemm_naive.ptx"),
    ]
    wanted = ["kernel_ms", "instructions"]
    return {
        threads: run_under(native, ["env", f"WARPSAN_CPU_THREADS={threads}", *command], wanted)
        for threads in sorted({1, most})
    }


def geometric_mean(ratios: Sequence[Ratio]) -> Ratio | None:
    if not ratios:
        return None
    mean = statistics.geometric_mean(ratio.value for ratio in ratios)
    return Ratio(mean, any(ratio.lower_bound for ratio in ratios))


def worst(ratios: Sequence[Ratio]) -> Ratio | None:
    if not ratios:
        return None
    return Ratio(max(ratio.value for ratio in ratios), any(ratio.lower_bound for ratio in ratios))


def format_ratio(ratio: Ratio | None) -> str:
    if ratio is None:
        return "-"
    return f"{'>' if ratio.lower_bound else ''}{ratio.value:.{2 if ratio.value < 10 else 1}f}"


def print_row(label: str, width: int, *groups: Sequence[str]) -> None:
    cells = " |".join("".join(f" {cell:>{CELL_WIDTH}}" for cell in group) for group in groups)
    print(f"{label:<{width}}{cells}")


def all_runs(result: Result | AllocationResult) -> dict[str, Run]:
    return {"native": result.native, **result.runs}


def print_notes(result: Result | AllocationResult) -> None:
    for name, run in all_runs(result).items():
        if run.problem:
            print(f"  FAILED {name}: {run.problem}")
        if run.remark:
            print(f"  {name}: {run.remark}")


def print_program(name: str, width: int, result: Result, columns: Sequence[str]) -> None:
    native = result.native
    kernel_ms = "-" if native.problem else f"{native.number('kernel_ms'):.3f}"
    seconds = "-" if native.problem else f"{native.seconds:.2f}"
    print_row(
        name,
        width,
        [kernel_ms, *(format_ratio(result.kernel.get(column)) for column in columns)],
        [seconds, *(format_ratio(result.process.get(column)) for column in columns)],
    )
    print_notes(result)


def print_summary(width: int, results: Sequence[Result], columns: Sequence[str]) -> None:
    halves = [
        [[row[column] for row in rows if column in row] for column in columns]
        for rows in ([result.kernel for result in results], [result.process for result in results])
    ]
    for label, combine in (("geometric mean", geometric_mean), ("worst", worst)):
        cells = (["", *(format_ratio(combine(ratios)) for ratios in half)] for half in halves)
        print_row(label, width, *cells)
    counts = (["", *(f"{len(ratios)}/{len(results)}" for ratios in half)] for half in halves)
    print_row("programs", width, *counts)


def print_allocations(
    name: str, width: int, result: AllocationResult, columns: Sequence[str]
) -> None:
    base = result.native
    if "elapsed_ms" in base.values:
        native, form = f"{base.number('elapsed_ms'):.0f} ms", "{:.2f}x"
    else:
        native, form = f"{base.number('used_bytes') / MIB:.0f} MiB", "{:+.0f} MiB"
    costs = [result.limit, *(result.costs.get(column) for column in columns)]
    cells = ["-" if cost is None else form.format(cost) for cost in costs]
    print_row(name, width, ["-" if base.problem else native, *cells])
    print_notes(result)


def print_interpreter(runs: dict[int, Run]) -> None:
    title = "CPU device, naive GEMM, million thread-instructions"
    print_row(title, len(title), ["a launch", "a second", "speed-up", "target"])
    for threads, run in runs.items():
        rate = 1000 * run.number("instructions") / run.number("kernel_ms")
        cells = [
            f"{run.number('instructions') / 1e6:.0f}",
            f"{rate / 1e6:.0f}",
            f"{runs[1].number('kernel_ms') / run.number('kernel_ms'):.1f}x",
            f"{ONE_CORE_TARGET / 1e6:.0f}" if threads == 1 else SCALING_TARGET,
        ]
        print_row(f"{INTERPRETER}, host threads: {threads}", len(title), cells)
        if run.problem:
            print(f"  FAILED: {run.problem}")


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add(
        "--only",
        metavar="REGEX",
        default="",
        help=f"only names that match, such as ^allocations; {INTERPRETER} needs no GPU",
    )
    add("--skip-sanitizer", action="store_true", help="leave out compute-sanitizer")
    add("--skip-allocations", action="store_true", help="leave out the allocation scenarios")
    add("--json", metavar="FILE", type=Path, help="also write every measurement to FILE")
    add(
        "--variant",
        metavar="FLAGS",
        action="append",
        default=[],
        help="add a column for warpsan with these flags; may be repeated",
    )
    add("--programs", metavar="DIR", type=Path, help="time the executables in DIR instead")
    add(
        "--build",
        metavar="DIR",
        type=Path,
        default=Path(__file__).resolve().parent.parent / "build",
        help="the folder that holds warpsan and bench/",
    )
    add(
        "--timeout",
        metavar="SECONDS",
        type=float,
        default=60,
        help="limit for a native or warpsan run (default: %(default)s)",
    )
    add(
        "--sanitizer-timeout",
        metavar="SECONDS",
        type=float,
        default=10,
        help="limit for a compute-sanitizer run (default: %(default)s)",
    )
    return parser


def join_variants(arguments: Sequence[str]) -> list[str]:
    """argparse would take the value in `--variant --no-proof` for an option."""
    rest = iter(arguments)
    return [f"{word}={next(rest, '')}" if word == "--variant" else word for word in rest]


def make_tools(options: argparse.Namespace) -> list[Tool]:
    warpsan = [str(options.build.absolute() / "warpsan"), "--device", "gpu"]
    tools = [Tool("warpsan", warpsan, options.timeout, is_warpsan=True)]
    for number, flags in enumerate(options.variant, 1):
        command = warpsan + shlex.split(flags)
        tools.append(Tool(f"variant{number}", command, options.timeout, is_warpsan=True))
    if not options.skip_sanitizer:
        command = ["compute-sanitizer", "--tool", "memcheck"]
        tools.append(Tool("sanitizer", command, options.sanitizer_timeout))
    return tools


def find_programs(options: argparse.Namespace) -> list[Path]:
    folder: Path = options.programs or options.build / "bench"
    return [
        path
        for path in sorted(folder.absolute().iterdir())
        if path.is_file() and os.access(path, os.X_OK) and re.search(options.only, path.name)
    ]


def find_scenarios(options: argparse.Namespace) -> dict[str, list[str]]:
    """The command for each selected allocation scenario."""
    if options.programs or options.skip_allocations:
        return {}
    program = str(options.build.absolute() / "bench" / "memory" / "allocations")
    names = subprocess.check_output([program, "--list"], text=True).split()
    scenarios = {f"allocations/{name}": [program, name] for name in names}
    return {name: command for name, command in scenarios.items() if re.search(options.only, name)}


def benchmark(
    programs: Sequence[Path],
    scenarios: dict[str, list[str]],
    native: Tool,
    tools: Sequence[Tool],
    json_path: Path | None,
    cpu_build: Path | None,
) -> int:
    """Print the tables as they are measured, and return the number of failed runs."""
    results: dict[str, Result] = {}
    allocations: dict[str, AllocationResult] = {}
    interpreter: dict[int, Run] = {}

    def save() -> None:
        """After every row, so that a run that is cut short keeps what it measured."""
        if json_path:
            document = {
                "tools": {tool.name: tool.command for tool in tools},
                "programs": {name: asdict(result) for name, result in results.items()},
                "allocations": {name: asdict(result) for name, result in allocations.items()},
                INTERPRETER: {threads: asdict(run) for threads, run in interpreter.items()},
            }
            json_path.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")

    save()
    for tool in tools if programs or scenarios else []:
        print(f"{tool.name}: {shlex.join(tool.command)}")
    warpsans = [tool for tool in tools if tool.is_warpsan]

    if programs:
        warm_cache(warpsans, [[str(program)] for program in programs])
        columns = [tool.name for tool in tools]
        width = max(len("geometric mean"), *(len(program.name) for program in programs))
        print_row("", width, ["kernel ms", *columns], ["process s", *columns])
        for program in programs:
            results[program.name] = measure_program(program, native, tools)
            print_program(program.name, width, results[program.name], columns)
            save()
        print_summary(width, list(results.values()), columns)

    if scenarios:
        columns = [tool.name for tool in warpsans]
        width = max(map(len, scenarios))
        print_row("", width, ["native", "limit", *columns])
        for name, command in scenarios.items():
            allocations[name] = measure_allocations(command, native, warpsans)
            print_allocations(name, width, allocations[name], columns)
            save()

    if cpu_build:
        interpreter.update(measure_interpreter(cpu_build, native))
        print_interpreter(interpreter)
        save()

    rows: list[Result | AllocationResult] = [*results.values(), *allocations.values()]
    runs = [*(run for row in rows for run in all_runs(row).values()), *interpreter.values()]
    return sum(bool(run.problem) for run in runs)


def main() -> int:
    parser = make_parser()
    options = parser.parse_args(join_variants(sys.argv[1:]))
    try:
        tools = make_tools(options)
        on_cpu = not options.programs and re.search(options.only, INTERPRETER)
        on_gpu = not on_cpu or (HAS_GPU and options.only != INTERPRETER)
        programs = find_programs(options) if on_gpu else []
        scenarios = find_scenarios(options) if on_gpu else {}
    except (OSError, ValueError, re.error, subprocess.CalledProcessError) as error:
        parser.error(str(error))
    if not programs and not scenarios and not on_cpu:
        parser.error("nothing to run")
    if not on_gpu and options.only != INTERPRETER:
        print("no GPU, so only the CPU device is timed", flush=True)

    with (
        open(sys.stdout.fileno(), "w", buffering=1, encoding="utf-8", closefd=False) as lines,
        contextlib.redirect_stdout(lines),
        tempfile.TemporaryDirectory(prefix="warpsan-cache-") as cache,
    ):
        os.environ.setdefault("WARPSAN_CACHE_DIR", cache)
        native = Tool("native", [], options.timeout)
        cpu_build = options.build if on_cpu else None
        failures = benchmark(programs, scenarios, native, tools, options.json, cpu_build)
        print(f"failed runs: {failures}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

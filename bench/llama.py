"""Generates text with a Llama-shaped model of random weights, natively and under warpsan.

    python bench/llama.py [--layers N] [--modes eager,compiled] [-- WARPSAN OPTIONS]

It needs a GPU with 32 GiB, PyTorch and transformers. For each mode it prints whether the tokens are
the same, the speed, and the share of the GPU's time that was in checked or proved launches.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[1]
MODES = ("eager", "compiled")
PROMPT_TOKENS = 128
# Otherwise timings choose the order of sums, and two native runs could differ too.
COMPILE_OPTIONS = {"deterministic": True, "triton.cudagraphs": True}
WARM_UPS = {"eager": 1, "compiled": 2}  # the second records the graphs


def build_model(torch: Any, layers: int) -> Any:
    """With 32 layers it has 6.7 billion parameters."""
    transformers = import_module("transformers")
    shape = transformers.LlamaConfig(
        vocab_size=32000,
        hidden_size=4096,
        intermediate_size=11008,
        num_attention_heads=32,
        num_hidden_layers=layers,
    )
    with torch.device("cuda"):
        return transformers.AutoModelForCausalLM.from_config(shape, dtype=torch.bfloat16).eval()


def time_kernels(torch: Any, generate: Any) -> dict[str, float]:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        generate()
    # profile.events() would take minutes over so many launches.
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        profile.export_chrome_trace(str(trace))
        events = json.loads(trace.read_text())["traceEvents"]
    times: dict[str, float] = {}
    for event in events:
        if event.get("cat") == "kernel":
            times[event["name"]] = times.get(event["name"], 0) + event["dur"]
    return times


def work(options: argparse.Namespace) -> None:
    """The process that is measured. It answers each line of its input with one of JSON."""
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever the libraries print
    torch = import_module("torch")
    torch.manual_seed(0)
    model = build_model(torch, options.layers)
    prompt = torch.randint(32000, (1, PROMPT_TOKENS)).cuda()
    settings = {"min_new_tokens": options.tokens, "max_new_tokens": options.tokens}
    if options.worker == "compiled":
        # A static cache makes transformers compile each decoding step, with CUDA graphs.
        settings["cache_implementation"] = "static"
        config = import_module("transformers").CompileConfig
        settings["compile_config"] = config(mode=None, options=COMPILE_OPTIONS)

    def generate() -> Any:
        return model.generate(prompt, do_sample=False, pad_token_id=0, **settings).tolist()

    for request in sys.stdin:
        start = time.perf_counter()
        result = time_kernels(torch, generate) if request == "profile\n" else generate()
        print(json.dumps([result, time.perf_counter() - start]), file=answers)


class Worker:
    def __init__(self, options: argparse.Namespace, mode: str, launcher: list[str]) -> None:
        command = [*launcher, sys.executable, __file__, f"--worker={mode}"]
        command += [f"--layers={options.layers}", f"--tokens={options.tokens}"]
        pipe = subprocess.PIPE
        self.process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def ask(self, request: str) -> None:
        print(request, file=self.process.stdin)

    def answer(self) -> Any:
        """The result, and the seconds that it took."""
        return json.loads(self.process.stdout.readline() or self.fail())

    def fail(self) -> NoReturn:
        sys.exit(f"exit status {self.process.wait()} from {' '.join(self.process.args)}")

    def finish(self) -> None:
        self.process.stdin.close()
        if self.process.wait():
            self.fail()


def warm_up(workers: list[Worker], mode: str) -> None:
    for _ in range(WARM_UPS[mode]):
        for worker in workers:
            worker.ask("generate")
        for worker in workers:
            worker.answer()


def take_turns(workers: list[Worker], rounds: int) -> list[list[Any]]:
    """Each worker's answers. In turns, so that a change in the machine's speed meets both."""
    answers: list[list[Any]] = [[] for _ in workers]
    for _ in range(rounds):
        for worker, own in zip(workers, answers, strict=True):
            worker.ask("generate")
            own.append(worker.answer())
    return answers


def checked_share(kernel_times: dict[str, float], kernels: list[dict[str, Any]]) -> float:
    """A kernel's native time counts as its launches do. One that the report lacks is unchecked."""
    shares = {}
    for kernel in kernels:
        looked_at = kernel["checked"] + kernel["proved"]
        for name in kernel["name"], kernel["mangled_name"]:
            shares[name] = looked_at / max(looked_at + kernel["unchecked"], 1)
    checked = sum(spent * shares.get(name, 0) for name, spent in kernel_times.items())
    return checked / sum(kernel_times.values())


def compare(options: argparse.Namespace, mode: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        launcher = [options.warpsan, "--report-json", str(report), *options.warpsan_options]
        workers = native, checked = [Worker(options, mode, []), Worker(options, mode, launcher)]
        warm_up(workers, mode)
        answers = take_turns(workers, options.rounds)
        texts = [[text for text, _ in own] for own in answers]
        speeds = [options.tokens / statistics.median(each for _, each in own) for own in answers]
        print(
            f"{mode}: {'the same' if texts[0] == texts[1] else 'DIFFERENT'} tokens, "
            f"{len(set(texts[0][0][0][PROMPT_TOKENS:]))} of them distinct; "
            f"{speeds[1]:.1f} tokens/s against {speeds[0]:.1f} natively "
            f"({speeds[1] / speeds[0]:.1%})",
            flush=True,
        )
        checked.finish()
        kernels = json.loads(report.read_text())["kernels"]
    native.ask("profile")
    share = checked_share(native.answer()[0], kernels)
    triton = [kernel for kernel in kernels if kernel["name"].startswith("triton_")]
    counts = {key: sum(each[key] for each in triton) for key in ("proved", "checked", "unchecked")}
    print(
        f"{mode}: {share:.1%} of GPU time checked or proved; "
        f"Triton launches: {', '.join(f'{count} {key}' for key, count in counts.items())}",
        flush=True,
    )
    native.finish()
    return texts[0] == texts[1] and not counts["unchecked"]


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    build = ROOT / os.environ.get("WARPSAN_BUILD", "build")
    parser.add_argument("--warpsan", default=str(build / "warpsan"))
    parser.add_argument("--modes", default=",".join(MODES))
    parser.add_argument("--layers", type=int, default=32)
    parser.add_argument("--tokens", type=int, default=128, help="generated in each round")
    parser.add_argument("--rounds", type=int, default=5, help="the median counts")
    parser.add_argument("--worker", choices=MODES, help=argparse.SUPPRESS)
    parser.add_argument("warpsan_options", nargs="*")
    options = parser.parse_args()
    if not set(options.modes.split(",")) <= set(MODES):
        parser.error(f"--modes takes {' and '.join(MODES)}")
    if min(options.layers, options.tokens, options.rounds) < 1:
        parser.error("--layers, --tokens and --rounds must be at least 1")
    if options.worker:
        work(options)
        return 0
    passed = [compare(options, mode) for mode in options.modes.split(",")]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())

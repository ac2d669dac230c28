"""Random kernels whose every access is known.

Each kernel is written twice, line by line: in CUDA, and in Python as a model. Running the model
gives the lowest and highest index of each array, so the arrays can fit exactly. Moving one array's
origin by one then makes just the extreme accesses stray, and the model says which lines those are
and what the kernel computes when they are skipped. The host side is programs/random_main.h.
"""

import random
from dataclasses import dataclass, field
from functools import cache

KERNELS_PER_SEED = 32
# These bound the work for the interpreter, and the shared memory of a block.
MOST_ACCESSES = 2000
LONGEST_ARRAY = 600

# In the order of random_main.h: the space of each array, and how kernels access it.
ARRAYS = {
    "source": ("global", "read"),
    "far": ("global", "read"),
    "sink": ("global", "write"),
    "counts": ("global", "atomic"),
    "table": ("shared", "read"),
    "pool": ("shared", "read"),
    "scratch": ("shared", "write"),
}
ELEMENTS = {1: "unsigned char", 2: "unsigned short", 4: "unsigned", 8: "unsigned long long"}
NUMBERS = ("n", "low", "step", "stride", "stop")

# A loop over {v}: its header in CUDA, and its values in Python. None goes below zero, so that they
# mean the same for every index type.
LOOPS = [
    ("for (T {v} = 0; {v} < n; {v}++)", "range(n)"),
    ("for (T {v} = low; {v} <= n; {v}++)", "range(low, n + 1)"),
    ("for (T {v} = low; {v} != n + low; {v}++)", "range(low, n + low)"),
    ("for (T {v} = low; {v} < n; {v} += step)", "range(low, n, step)"),
    ("for (T {v} = t; {v} < n; {v} += 3)", "range(t, n, 3)"),
    ("for (T {v} = t; {v} < 5 * n; {v} += threads)", "range(t, 5 * n, threads)"),
    ("for (T {v} = n; {v} > low; {v}--)", "range(n, low, -1)"),
    ("for (T {v} = n; {v}-- > 0;)", "range(n - 1, -1, -1)"),
    ("for (T {v} = n; {v} >= step; {v} -= step)", "range(n, step - 1, -step)"),
    ("for (T {v} = 1; {v} < n; {v} *= 2)", "[1 << e for e in range(8) if 1 << e < n]"),
    ("for (T {v} = 0; {v} < 4; {v}++)", "range(4)"),
    ("for (T {v} = 0; {v} < {outer}; {v}++)", "range({outer})"),
    ("for (T {v} = {outer}; {v} < n; {v}++)", "range({outer}, n)"),
]
# The rest are expressions in both languages. An index may be negative, or wrap if it is unsigned.
INDICES = [
    "{v}",
    "{v} + {outer}",
    "2 * {v}",
    "n - {v}",
    "{v} * stride",
    "{v} * stride + t",
    "{outer} * n + {v}",
    "{v} * step - {outer}",
    "{v} * (n - {v})",
    "{v} % 5",
    "({v} + t) % step",
    "({v} & 6)",
    "({v} >> 1) + t",
    "({v} ^ 1)",
    "min({v}, stop)",
    "T(total & 7)",
]
CONDITIONS = [
    "{v} > low",
    "{v} + 1 < n",
    "{v} == stop",
    "{v} != stop",
    "{v} >= stop",
    "t < n",
    "t == 0",
    "({v} + t) % 3 == 0",
    "total % 5 == 3",
]


def content(index: int) -> int:
    return (index * 37 + 11) & 127


def weigh(values: list[int]) -> int:
    return sum(value * place for place, value in enumerate(values, 1)) % 2**32


@dataclass
class Array:
    size: int
    length: int = 2
    origin: int = 0


@dataclass
class Kernel:
    index_type: str
    blocks: int
    threads: int
    numbers: dict[str, int]
    arrays: dict[str, Array]
    cuda: list[str] = field(default_factory=list)
    model: list[str] = field(default_factory=list)
    used: list[str] = field(default_factory=list)
    first_line: int = 0  # of `cuda`, in the source file


class Writer:
    """Fills a kernel with random statements."""

    def __init__(self, chance: random.Random, kernel: Kernel):
        self.chance = chance
        self.kernel = kernel
        self.depth = 1

    def add(self, cuda: str, model: str = "pass") -> None:
        self.kernel.cuda.append("    " * self.depth + cuda)
        self.kernel.model.append("    " * self.depth + model)

    def open(self, cuda: str, model: str) -> None:
        self.add(cuda + " {", model + ":")
        self.depth += 1

    def close(self) -> None:
        self.depth -= 1
        self.add("}")

    def pick(self, patterns: list[str], variables: list[str]) -> str:
        outer = self.chance.choice(variables[:-1] or variables)
        return self.chance.choice(patterns).format(v=variables[-1], outer=outer)

    def access(self, name: str, index: str) -> None:
        # Where the origin is added decides whether a narrow index can be moved out of the address.
        if self.kernel.index_type != "unsigned" and self.chance.random() < 0.5:
            place = f"({name} + {name}_origin)[{index}]"
        else:
            place = f"{name}[{name}_origin + {index}]"
        model = f"access({len(self.kernel.cuda)}, {name!r}, {index})"
        match ARRAYS[name][1]:
            case "read":
                self.add(f"total += {place}; KEEP;", f"total += {model}")
            case "write":
                self.add(f"{place} = content({index}); KEEP;", model)
            case "atomic":
                self.add(f"atomicAdd(&{place}, 1); KEEP;", model)

    def neighbours(self, variables: list[str]) -> None:
        name, index = self.chance.choice(self.kernel.used), self.pick(INDICES, variables)
        for _ in range(self.chance.choice((1, 1, 2, 3, 4))):
            guarded = self.chance.random() < 0.25
            if guarded:
                condition = self.pick(CONDITIONS, variables)
                self.open(f"if ({condition})", f"if {condition}")
            self.access(name, index + self.chance.choice(("", "", " + 1", " - 1", " + 3", " - 2")))
            if guarded:
                self.close()

    def leave(self, variables: list[str]) -> None:
        condition = self.pick(CONDITIONS, variables)
        jump = self.chance.choice(("break", "break", "continue"))
        self.add(f"if ({condition}) {jump};", f"if {condition}: {jump}")

    def loop(self, variables: list[str]) -> None:
        names = {"v": "ij"[len(variables) - 1], "outer": variables[-1]}
        header, values = (text.format(**names) for text in self.chance.choice(LOOPS))
        if pragma := self.chance.choice(("", "", "#pragma unroll 1", "#pragma unroll 4")):
            self.add(pragma)
        self.open(header, f"for {names['v']} in {values}")
        self.block([*variables, names["v"]])
        self.close()

    def block(self, variables: list[str]) -> None:
        steps = [self.neighbours] * self.chance.randint(len(variables) > 1, 2)
        if self.chance.random() < (0.9, 0.25, 0)[len(variables) - 1]:
            steps.append(self.loop)
        if len(variables) > 1 and self.chance.random() < 0.35:
            steps.append(self.leave)
        self.chance.shuffle(steps)
        for step in steps:
            step(variables)


@dataclass(frozen=True)
class Stray:
    line: int
    space: str
    access: str  # no size: the compiler may read only the half of a value that is used


class Launch:
    """A run of a kernel's model, with the origin of the array `moved` shifted `by` elements."""

    def __init__(self, kernel: Kernel, moved: str = "", by: int = 0, bounded: bool = True):
        self.kernel = kernel
        self.bounded = bounded
        self.origins = {name: a.origin + by * (name == moved) for name, a in kernel.arrays.items()}
        self.cells = {name: [0] * array.length for name, array in kernel.arrays.items()}
        self.indices: dict[str, list[int]] = {name: [] for name in ARRAYS}
        self.strays: set[Stray] = set()
        self.sums: list[int] = []

        threads = kernel.blocks * kernel.threads
        scope: dict = {**kernel.numbers, "threads": threads, "access": self.access, "T": int}
        body = ["def thread(t):", "    total = 0", *kernel.model, "    return total"]
        exec("\n".join(body), scope)  # noqa: S102
        for block in range(kernel.blocks):
            self.cells["scratch"] = [0] * kernel.arrays["scratch"].length
            sums = [scope["thread"](block * kernel.threads + t) for t in range(kernel.threads)]
            sums[0] += weigh(self.cells["scratch"])
            self.sums += sums

    def access(self, line: int, name: str, index: int) -> int:
        array, (space, access) = self.kernel.arrays[name], ARRAYS[name]
        self.indices[name].append(index)
        position = self.origins[name] + index
        if not self.bounded:
            return content(index)
        if not 0 <= position < array.length:
            self.strays.add(Stray(self.kernel.first_line + line, space, access))
            return 0
        if access == "write":
            self.cells[name][position] = content(index)
        elif access == "atomic":
            self.cells[name][position] += 1
        return content(index)

    def input_line(self, number: int) -> str:
        kernel = self.kernel
        words = [number, kernel.blocks, kernel.threads, *kernel.numbers.values()]
        for name, array in kernel.arrays.items():
            words += [array.size, array.length, self.origins[name]]
        return " ".join(map(str, words))

    def output_line(self) -> str:
        return f"{weigh(self.sums)} {weigh(self.cells['sink'])} {weigh(self.cells['counts'])}"


def try_kernel(chance: random.Random) -> Kernel | None:
    values = (
        chance.randint(1, 14),
        chance.randint(0, 3),
        chance.randint(1, 4),
        chance.choice((-3, -1, 0, 1, 2, 5)),
        chance.randint(0, 9),
    )
    kernel = Kernel(
        index_type=chance.choice(("int", "int", "unsigned", "long long", "unsigned long long")),
        blocks=chance.randint(1, 2),
        threads=chance.choice((1, 3, 8, 33)),
        numbers=dict(zip(NUMBERS, values, strict=True)),
        arrays={a: Array(4 if a == "counts" else chance.choice(list(ELEMENTS))) for a in ARRAYS},
        used=chance.sample(list(ARRAYS), chance.randint(1, 3)),
    )
    Writer(chance, kernel).block(["t"])
    indices = Launch(kernel, bounded=False).indices
    kernel.used = [name for name in kernel.used if indices[name]]
    for name in kernel.used:
        kernel.arrays[name].origin = -min(indices[name])
        kernel.arrays[name].length = max(indices[name]) - min(indices[name]) + 1
    # The compiler may take any index into an array of one element to be zero.
    lengths_fit = all(2 <= array.length <= LONGEST_ARRAY for array in kernel.arrays.values())
    return kernel if lengths_fit and 0 < sum(map(len, indices.values())) <= MOST_ACCESSES else None


def opening(number: int, kernel: Kernel) -> list[str]:
    element = {name: ELEMENTS[array.size] for name, array in kernel.arrays.items()}
    lines = [
        f"__global__ void kernel_{number}(const void *source_bytes, void *const *far_box,",
        "        void *sink_bytes, unsigned *counts, unsigned *sums, Plan plan) {",
        f"    using T = {kernel.index_type};",
        "    const T t = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;",
        *(f"    const T {name} = plan.numbers[{i}];" for i, name in enumerate(NUMBERS)),
        *(f"    const T {name}_origin = plan.origin[{name.upper()}];" for name in ARRAYS),
        f"    auto *source = (const {element['source']} *)source_bytes;",
        f"    auto *far = (const {element['far']} *)*far_box;",
        f"    auto *sink = ({element['sink']} *)sink_bytes;",
        f"    auto *pool = ({element['pool']} *)dynamic_shared;",
        f"    __shared__ {element['table']} table[{kernel.arrays['table'].length}];",
        f"    __shared__ {element['scratch']} scratch[{kernel.arrays['scratch'].length}];",
    ]
    for name in ("table", "pool", "scratch"):
        if name in kernel.used:
            value = "0" if name == "scratch" else f"content(k - {name}_origin)"
            lines.append(
                f"    EACH (k, {name.upper()}, threadIdx.x, blockDim.x) {name}[k] = {value};"
            )
    return [*lines, "    __syncthreads();", "    unsigned total = 0;"]


def closing(kernel: Kernel) -> list[str]:
    lines = ["    __syncthreads();"]
    if "scratch" in kernel.used:
        lines += ["    if (threadIdx.x == 0)"]
        lines += ["        EACH (k, SCRATCH, 0, 1) total += scratch[k] * (k + 1);"]
    return [*lines, "    sums[t] = total;", "}", ""]


@cache
def generate(seed: int) -> tuple[list[Kernel], str]:
    chance = random.Random(seed)
    kernels: list[Kernel] = []
    lines = ['#include "random_main.h"', ""]
    while len(kernels) < KERNELS_PER_SEED:
        if kernel := try_kernel(chance):
            lines += opening(len(kernels), kernel)
            kernel.first_line = len(lines) + 1
            lines += kernel.cuda + closing(kernel)
            kernels.append(kernel)
    lines += ["int main() {", "    const Kernel kernels[] = {"]
    lines += [f"        kernel_{number}," for number in range(len(kernels))]
    lines += ["    };", "    return run_plans(kernels);", "}", ""]
    return kernels, "\n".join(lines)


def source(seed: int) -> str:
    return generate(seed)[1]


@cache
def launches(seed: int, by: int = 0) -> list[Launch]:
    """A launch of each kernel, in which one of its arrays is shifted `by` elements."""
    chance = random.Random(f"{seed} {by}")
    return [Launch(kernel, chance.choice(kernel.used), by) for kernel in generate(seed)[0]]

"""One form of an instruction: the kernel that runs it, and when two results of it agree."""

import hashlib
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import operands
from operands import FORMATS, element, width

THREADS = 2048
SHOWN = 4
CODES = {1: "B", 2: "H", 4: "I", 8: "Q"}

HEADER = f"""
.version 8.7
.target sm_90
.address_size 64
.global .align 16 .b8 scratch[{16 * THREADS}];
.shared .align 128 .b8 tile[4096];
"""


@cache
def packed(kinds: tuple[str, ...], threads: int) -> bytes:
    values = [value for row in operands.rows(kinds, threads) for value in row]
    return struct.pack(f"<{len(values)}Q", *values)


def register_type(kind: str) -> str:
    return "pred" if kind == "pred" else f"b{max(width(kind), 16)}"


def stored_bytes(kind: str) -> int:
    return 1 if kind == "pred" else max(width(kind), 16) // 8


@dataclass(frozen=True)
class Tolerance:
    relative: float = 0
    absolute: float = 0


@dataclass(frozen=True)
class Form:
    """Results must be the same bits, but for what the last three fields allow."""

    name: str
    results: tuple[str, ...]
    sources: tuple[str, ...]
    body: str  # reads a0, a1, ... and writes d0, d1, ...
    threads: int = THREADS
    any_nan: bool = False  # PTX does not say which NaN comes out
    tolerance: Tolerance | None = None
    specified: Callable[..., bool] | None = None  # whether PTX gives these operands a result

    def kernel(self, name: str) -> str:
        lines = [
            f".visible .entry {name}(.param .u64 input, .param .u64 output) {{",
            ".reg .b32 thread, lane, t<4>; .reg .b64 from, to, x<2>; .reg .pred p;",
            "mov.u32 lane, %tid.x; mov.u32 t0, %ctaid.x; mad.lo.u32 thread, t0, 32, lane;",
            "ld.param.u64 from, [input]; ld.param.u64 to, [output];",
            f"mad.wide.u32 from, thread, {8 * len(self.sources)}, from;",
        ]
        for i, kind in enumerate(self.sources):
            lines.append(f".reg .{register_type(kind)} a{i};")
            if kind == "pred":
                lines.append(f"ld.global.b32 t0, [from+{8 * i}]; setp.ne.b32 a{i}, t0, 0;")
            else:
                lines.append(f"ld.global.{register_type(kind)} a{i}, [from+{8 * i}];")
        lines += [f".reg .{register_type(kind)} d{i};" for i, kind in enumerate(self.results)]
        lines.append(self.body)
        for i, (kind, start) in enumerate(zip(self.results, self.starts(), strict=False)):
            lines.append(f"mad.wide.u32 x0, thread, {stored_bytes(kind)}, to;")
            if kind == "pred":
                lines.append(f"selp.b32 t0, 1, 0, d{i}; st.global.u8 [x0+{start}], t0;")
            else:
                lines.append(f"st.global.{register_type(kind)} [x0+{start}], d{i};")
        return "\n".join([*lines, "ret;", "}", ""])

    def starts(self) -> list[int]:
        """Where each result's column begins in the output, and last where the output ends."""
        sizes = [stored_bytes(kind) * self.threads for kind in self.results]
        return [sum(sizes[:i]) for i in range(len(sizes) + 1)]

    def input(self) -> bytes:
        return packed(self.sources, self.threads)

    def key(self) -> str:
        """Changes with the kernel or its operands, so a stale saved result is never used."""
        digest = hashlib.sha256(self.kernel("k").encode() + self.input()).hexdigest()
        return f"{self.name}-{digest[:8]}"

    def elements_agree(self, kind: str, ours: int, theirs: int) -> bool:
        form = FORMATS.get(kind)
        if ours == theirs or not form:
            return ours == theirs
        if form.is_nan(ours) or form.is_nan(theirs):
            lenient = self.any_nan or self.tolerance is not None
            return lenient and form.is_nan(ours) and form.is_nan(theirs)
        if not self.tolerance:
            return False
        # An error within the tolerance may carry a result over the largest number.
        largest = form.value(form.infinity - 1)
        x, y = (max(-largest, min(form.value(bits), largest)) for bits in (ours, theirs))
        return math.isclose(x, y, rel_tol=self.tolerance.relative, abs_tol=self.tolerance.absolute)

    def agree(self, kind: str, ours: int, theirs: int) -> bool:
        if kind == element(kind):
            return self.elements_agree(kind, ours, theirs)
        halves = (divmod(bits, 1 << width(kind) // 2) for bits in (ours, theirs))
        return all(self.elements_agree(element(kind), *pair) for pair in zip(*halves, strict=True))

    def differences(self, cpu: bytes, gpu: bytes) -> list[str]:
        """A heading and a few examples, or nothing if the outputs agree."""
        if cpu == gpu:
            return []
        rows, found = operands.rows(self.sources, self.threads), []
        for i, (kind, start) in enumerate(zip(self.results, self.starts(), strict=False)):
            layout = f"<{self.threads}{CODES[stored_bytes(kind)]}"
            columns = (struct.unpack_from(layout, output, start) for output in (cpu, gpu))
            found += [
                (thread, i, ours, theirs)
                for thread, (ours, theirs) in enumerate(zip(*columns, strict=True))
                if ours != theirs
                and not self.agree(kind, ours, theirs)
                and (not self.specified or self.specified(*rows[thread]))
            ]
        examples = [
            f"  thread {thread}: {', '.join(map(show, self.sources[:4], rows[thread]))} -> d{i}: "
            f"cpu {show(self.results[i], ours)}, gpu {show(self.results[i], theirs)}"
            for thread, i, ours, theirs in found[:: len(found) // SHOWN + 1]
        ]
        return [f"{self.name}: {len(found)} differ", *examples] if found else []


def show(kind: str, bits: int) -> str:
    return f"{bits:#x} ({FORMATS[kind].value(bits):.9g})" if kind in FORMATS else f"{bits:#x}"


def form(name: str, results: str, sources: str, body: str = "", **rules) -> Form:
    """With no body, the name is the instruction. In a body, `$` is the name's first word."""
    kinds = tuple(sources.split())
    body = body or f"$ d0, {', '.join(f'a{i}' for i in range(len(kinds)))};"
    return Form(name, tuple(results.split()), kinds, body.replace("$", name.split()[0]), **rules)


def spell(pattern: str) -> list[str]:
    """Every choice of modifiers: `add.rn|rz.ftz?` is add.rn, add.rn.ftz, add.rz and add.rz.ftz."""
    names = [""]
    for part in pattern.split("."):
        choices = [f".{choice}" for choice in part.rstrip("?").split("|")]
        choices = [""] * part.endswith("?") + choices
        names = [name + choice for name in names for choice in choices]
    return [name[1:].replace("+", ".") for name in names]


def forms(pattern: str, results: str, sources: str, body: str = "", **rules) -> list[Form]:
    """A form for each spelling, where `+` joins modifiers that come together.

    Among the kinds, T is the instruction's last type, D the one before, and W twice T's width.
    """
    made = []
    for name in spell(pattern):
        *_, before, last = name.split(".")
        named = {"T": last, "D": before, "W": "b32" if last.endswith("16") else "b64"}
        kinds = (" ".join(named.get(k, k) for k in text.split()) for text in (results, sources))
        made.append(form(name, *kinds, body.replace(".T ", f".{last} "), **rules))
    return made

"""Operands for instructions: the edges of each type, then seeded random values.

A kind is a PTX type, a name in SPECIAL, or `whole:TYPE` or `unit:TYPE` for a register full of
matrix elements that are small integers or lie between -1 and 1.
"""

import itertools
import math
import re
from dataclasses import dataclass
from functools import cache
from random import Random

WARP = 32


@dataclass(frozen=True)
class Format:
    exponent_bits: int
    fraction_bits: int

    @property
    def sign(self) -> int:
        return 1 << self.exponent_bits + self.fraction_bits

    @property
    def one(self) -> int:
        return self.bias << self.fraction_bits

    @property
    def bias(self) -> int:
        return (1 << self.exponent_bits - 1) - 1

    @property
    def infinity(self) -> int:
        return self.sign - (1 << self.fraction_bits)

    def is_nan(self, bits: int) -> bool:
        return bits % self.sign > self.infinity

    def value(self, bits: int) -> float:
        field, fraction = divmod(bits % self.sign, 1 << self.fraction_bits)
        if bits % self.sign >= self.infinity:
            magnitude = math.nan if fraction else math.inf
        else:
            significand = fraction + (bool(field) << self.fraction_bits)
            magnitude = math.ldexp(significand, max(field, 1) - self.bias - self.fraction_bits)
        return -magnitude if bits & self.sign else magnitude

    def truncate(self, value: float) -> int:
        exponent = max(math.frexp(value)[1] - 1, 1 - self.bias) if value else 1 - self.bias
        significand = int(math.ldexp(abs(value), self.fraction_bits - exponent))
        bits = (exponent + self.bias - 1 << self.fraction_bits) + significand
        return min(bits, self.infinity) | (self.sign if value < 0 else 0)


FORMATS = {
    "e4m3": Format(4, 3),
    "e5m2": Format(5, 2),
    "f16": Format(5, 10),
    "bf16": Format(8, 7),
    "f32": Format(8, 23),
    "tf32": Format(8, 23),
    "f64": Format(11, 52),
}

# Where a conversion ties, overflows or underflows.
THRESHOLDS = [
    *(0.5, 1.5, 2.5, 3.5, 127.5, 255.5, 448, 464, 32767.5, 57344, 61440, 65504, 65520, 65535.5),
    *(2.0**power for power in (-150, -149, -134, -133, -126, -25, -24, -17, -16, -14, -10, -9)),
    *(2.0**power for power in (7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 126, 127, 128)),
    *(2.0**128 - 2.0**power for power in (103, 104, 116, 119)),
]
COUNTS = [0, 1, 2, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 127, 128, 255]

# The edges of each, and the limit of its random values.
SPECIAL = {
    "pred": ([0, 1], 2),
    "lane": ([0, 1, 15, 16, 31], WARP),
    "place": (COUNTS, 70),
    "count": ([*COUNTS, 256, 257, 0x10000, 0x10001, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF], 70),
    "offset": ([n % 2**32 for n in range(-32, 33, 3)] + [0, 2**32 - 1], 8),
    "clamp": ([0, 7, 31, 0x1000, 0x101F, 0x1800, 0x181F, 0x1E1F, 0x1F1F], 0x2000),
}


def element(kind: str) -> str:
    return kind.removesuffix("x2")


def width(kind: str) -> int:
    """In bits."""
    if ":" in kind:
        return 64 if kind.endswith("f64") else 32
    if kind in SPECIAL:
        return 32
    if kind != element(kind):
        return 2 * width(element(kind))
    return FORMATS[kind].sign.bit_length() if kind in FORMATS else int(re.sub(r"\D", "", kind))


@cache
def edges(kind: str, alone: bool) -> list[int]:
    """A sole operand has more of them, since they need not be paired with another's."""
    if kind in SPECIAL:
        return SPECIAL[kind][0]
    if ":" in kind:
        return [0]
    if kind != element(kind):
        low = edges(element(kind), alone)
        return [a | b << width(kind) // 2 for a, b in zip(low, low[7:] + low[:7], strict=True)]
    if form := FORMATS.get(kind):
        normal = 1 << form.fraction_bits
        values = [0, 1, normal - 1, normal, normal + 1, form.one - normal, form.one - 1, form.one]
        values += [form.one + 1, form.truncate(3), form.infinity - 2 * normal, form.infinity - 1]
        values += [form.infinity, form.infinity + 1, form.infinity + normal // 2, form.sign - 1]
        if alone:
            values += [max(form.truncate(x) + step, 0) for x in THRESHOLDS for step in (-1, 0, 1)]
        return list(dict.fromkeys(value | sign for value in values for sign in (0, form.sign)))
    bits = width(kind)
    powers = range(bits) if alone else (1, 7, 8, 23, bits // 2, bits - 1)
    values = [(1 << power) + step for power in powers for step in (-1, 0, 1)]
    values = values + [-value for value in values] if alone else [0, -1, -2, -128, *values]
    return list(dict.fromkeys(value % 2**bits for value in values))


def random_elements(random: Random, style: str, kind: str) -> int:
    values = [
        random.randrange(-4, 5) if style == "whole" else random.random() * 2 - 1
        for _ in range(max(32 // width(kind), 1))
    ]
    return sum(FORMATS[kind].truncate(value) << i * width(kind) for i, value in enumerate(values))


def random_value(random: Random, kind: str) -> int:
    if kind in SPECIAL:
        return random.randrange(SPECIAL[kind][1])
    if ":" in kind:
        return random_elements(random, *kind.split(":"))
    if kind != element(kind):
        low, high = (random_value(random, element(kind)) for _ in range(2))
        return low | high << width(kind) // 2
    size = width(kind)
    bits, style = random.getrandbits(size), random.randrange(4)
    if not style:
        return bits
    # Few significant bits make ties and exact results likely.
    if form := FORMATS.get(kind):
        cut = random.randrange(form.fraction_bits) if style > 1 else 0
        spread = min(form.bias, 66 if style == 3 else 6)
        field = form.bias + random.randrange(-spread, spread + 1)
        fraction = bits % (1 << form.fraction_bits) >> cut << cut
        return bits & form.sign | field << form.fraction_bits | fraction
    bits >>= random.randrange(size)
    return (
        bits if style == 1 else -bits if style == 2 else bits << random.randrange(size)
    ) % 2**size


@cache
def rows(kinds: tuple[str, ...], count: int) -> list[tuple[int, ...]]:
    """The operands of each thread. The first two meet in every pair of their edges."""
    random = Random(" ".join(kinds))
    lists = [edges(kind, len(kinds) == 1) for kind in kinds]
    table = [(*pair, *map(random.choice, lists[2:])) for pair in itertools.product(*lists[:2])]
    while len(table) < count:
        row = [random_value(random, kind) for kind in kinds]
        # The addend nearly cancels the product, which shows whether that was rounded.
        form = FORMATS.get(kinds[0])
        if form and kinds == kinds[:1] * 3 and len(table) % 4 == 0:
            product = form.value(row[0]) * form.value(row[1])
            row[2] = form.truncate(-product) if math.isfinite(product) else row[2]
        table.append(tuple(row))
    assert len(table) == count
    return table

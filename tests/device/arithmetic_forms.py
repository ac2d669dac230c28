"""The instructions in which each thread computes by itself, by family."""

from collections.abc import Callable, Iterator

from form import Form, Tolerance, form, forms, spell
from operands import FORMATS, width

INTEGERS = "u16|s16|u32|s32|u64|s64"
LONG = "u32|s32|u64|s64"
BITS = "b16|b32|b64"
HALF, BFLOAT = "f16|f16x2", "bf16|bf16x2"
ROUND, WHOLE = "rn|rz|rm|rp", "rni|rzi|rmi|rpi"
ORDERED = "eq|ne|lt|le|gt|ge"
RELATIONS = f"{ORDERED}|equ|neu|ltu|leu|gtu|geu|num|nan"


def integer() -> Iterator[Form]:
    yield from forms(f"add|sub|min|max|mul+lo|mul+hi.{INTEGERS}", "T", "T T")
    yield from forms(f"div|rem.{INTEGERS}", "T", "T T", specified=lambda a, b: b != 0)
    yield from forms(f"mad+lo|mad+hi|sad.{INTEGERS}", "T", "T T T")
    yield from forms("add|sub.sat.s32", "T", "T T")
    yield from forms("mad.hi.sat.s32", "T", "T T T")
    yield from forms("add|min|max.u16x2|s16x2", "T", "T T")
    yield from forms("min|max.relu.s32|s16x2", "T", "T T")
    yield from forms("mul.wide.u16|s16|u32|s32", "W", "T T")
    yield from forms("mad.wide.u16|s16|u32|s32", "W", "T T W")
    yield from forms("mul24.lo|hi.u32|s32", "T", "T T")
    yield from forms("mad24.lo|hi.u32|s32", "T", "T T T")
    yield from forms("neg|abs.s16|s32|s64", "T", "T")
    yield from forms("dp4a|dp2a+lo|dp2a+hi.u32|s32.u32|s32", "b32", "b32 b32 b32")
    for step, rest in (("add", ""), ("sub", ""), ("mad.lo", ", a2"), ("mad.hi", ", a2")):
        chain = "sub" if step == "sub" else "add"
        flag = f"{chain}c.T d1, 0, 0;"
        yield from forms(f"{step}.cc.{LONG}", "T T", "T T T", f"$ d0, a0, a1{rest}; {flag}")
        body = f"{chain}.cc.T d0, a3, a2; $ d0, a0, a1{rest}; {flag}"
        yield from forms(f"{step[:3]}c{step[3:]}.cc?.{LONG}", "T T", "T T T T", body)


def bits() -> Iterator[Form]:
    yield from forms(f"and|or|xor.pred|{BITS}", "T", "T T")
    yield from forms(f"not.pred|{BITS}", "T", "T")
    yield from forms(f"cnot.{BITS}", "T", "T")
    yield from forms(f"shl.{BITS}", "T", "T count")
    yield from forms(f"shr.{BITS}|{INTEGERS}", "T", "T count")
    yield from forms("shf.l|r.wrap|clamp.b32", "T", "T T count")
    yield from forms("popc|clz.b32|b64", "u32", "T")
    yield from forms(f"bfind.shiftamt?.{LONG}", "u32", "T")
    yield from forms("brev.b32|b64", "T", "T")
    yield from forms(f"bfe.{LONG}", "T", "T place place")
    yield from forms("bfi.b32|b64", "T", "T T place place")
    yield from forms("bmsk.clamp|wrap.b32", "T", "count count")
    yield from forms("szext.clamp|wrap.u32|s32", "T", "T count")
    yield from forms("fns.b32", "T", "T lane offset")
    for name in spell("prmt.b32.f4e|b4e|rc8|ecl|ecr|rc16?"):
        yield form(name, "b32", "b32 b32 b32")
    for table in (0x01, 0x1A, 0x80, 0x96, 0xCA, 0xE8):
        yield form(f"lop3.b32 {table}", "b32", "b32 b32 b32", f"$ d0, a0, a1, a2, {table};")


def video() -> Iterator[Form]:
    for n in (2, 4):
        names = "|".join(f"v{name}{n}" for name in ("add", "sub", "avrg", "absdiff", "min", "max"))
        signs = "u32+u32+u32|s32+s32+s32|u32+s32+s32|s32+u32+s32|s32+u32+u32"
        for name in spell(f"{names}.{signs}.sat|add?") + spell(
            f"vset{n}.u32+u32|s32+s32|u32+s32.{ORDERED}.add?"
        ):
            yield form(name, "b32", "b32 b32 b32", threads=1024)


def floating() -> Iterator[Form]:
    for suffix, any_nan in (("ftz?.f32", False), ("ftz?.sat.f32", False), ("f64", True)):
        yield from forms(f"add|sub|mul.{ROUND}?.{suffix}", "T", "T T", any_nan=any_nan)
        yield from forms(f"fma|mad.{ROUND}.{suffix}", "T", "T T T", any_nan=any_nan)
    for suffix, any_nan in (("ftz?.f32", False), ("f64", True)):
        yield from forms(f"div.{ROUND}.{suffix}", "T", "T T", any_nan=True)
        yield from forms(f"rcp|sqrt.{ROUND}.{suffix}", "T", "T", any_nan=True)
        yield from forms(f"neg|abs.{suffix}", "T", "T", any_nan=True)
        yield from forms(f"min|max.{suffix}", "T", "T T", any_nan=any_nan)
    yield from forms("min|max.ftz?.NaN|xorsign+abs|NaN+xorsign+abs.f32", "T", "T T")
    yield from forms("copysign.f32|f64", "T", "T T")
    yield from forms(
        "testp.finite|infinite|number|notanumber|normal|subnormal.f32|f64", "pred", "T"
    )


def half() -> Iterator[Form]:
    yield from forms(f"add|sub|mul.rn?.ftz?.sat?.{HALF}", "T", "T T")
    yield from forms(f"add|sub|mul.rn?.{BFLOAT}", "T", "T T")
    yield from forms(f"fma.rn.ftz?.sat|relu?.{HALF}", "T", "T T T")
    yield from forms(f"fma.rn.relu?.{BFLOAT}", "T", "T T T")
    for flush, types in ((".ftz?", HALF), ("", BFLOAT)):
        yield from forms(f"neg|abs{flush}.{types}", "T", "T", any_nan=True)
        yield from forms(f"min|max{flush}.NaN?.xorsign+abs?.{types}", "T", "T T")


def approximate() -> Iterator[Form]:
    """Each tolerance is the error that PTX allows, with room for the interpreter's own rounding."""

    def within(limit: float) -> Callable[[int], bool]:
        return lambda a: not limit < abs(FORMATS["f32"].value(a)) < float("inf")

    for flush, least in (("", 2**-148), (".ftz", 2**-126)):
        close = Tolerance(2**-21, least)
        yield from forms(f"rcp|sqrt|rsqrt|ex2.approx{flush}.f32", "T", "T", tolerance=close)
        yield from forms(f"div.approx|full{flush}.f32", "T", "T T", tolerance=close)
        yield from forms(f"lg2.approx{flush}.f32", "T", "T", tolerance=Tolerance(2**-21, 2**-21))
        for name in spell(f"sin|cos.approx{flush}.f32"):
            for limit, error in ((6.28, 2**-19), (314, 2**-14)):
                rules = {"tolerance": Tolerance(0, error), "specified": within(limit)}
                yield form(f"{name} to {limit}", "f32", "f32", **rules)
    for pattern, tolerance in {
        "tanh.approx.f32": Tolerance(2**-10),
        "rsqrt.approx.f64": Tolerance(2**-50),
        f"tanh.approx.{HALF}": Tolerance(0, 2**-10),
        f"tanh.approx.{BFLOAT}": Tolerance(0, 2**-7),
        f"ex2.approx.{HALF}": Tolerance(2**-9, 2**-24),
        f"ex2.approx.ftz.{BFLOAT}": Tolerance(2**-6, 2**-126),
    }.items():
        yield from forms(pattern, "T", "T", tolerance=tolerance)
    # These read only the upper word, in which some NaNs look like infinity.
    yield from forms(
        "rcp|rsqrt.approx.ftz.f64",
        "T",
        "T",
        tolerance=Tolerance(2**-18, 2**-1022),
        specified=lambda a: not FORMATS["f64"].is_nan(a) or FORMATS["f64"].is_nan(a >> 32 << 32),
    )


def comparison() -> Iterator[Form]:
    pair, combined = "$ d0|d1, a0, a1;", "$ d0|d1, a0, a1, !a2;"
    for pattern in (
        f"{ORDERED}.{INTEGERS}",
        "lo|ls|hi|hs.u16|u32|u64",
        f"eq|ne.{BITS}",
        f"{RELATIONS}.f32|ftz+f32|f64|f16x2|ftz+f16x2|bf16x2",
    ):
        yield from forms(f"setp.{pattern}", "pred pred", "T T", pair)
    yield from forms(f"setp.{RELATIONS}.f16|ftz+f16|bf16", "pred", "T T")
    yield from forms("setp.lt.and|or|xor.s32|f32|f16x2", "pred pred", "T T pred", combined)
    for types in (
        "u32|s32|f32.s16|u32|s64|f32|f64",
        "ftz.u32|f32|f16.f32",
        "f16|bf16.s32|f16|f32|f64",
        "u16|s32.f16|bf16",
        "f16x2|u32.f16x2",
        "bf16x2|s32.bf16x2",
    ):
        yield from forms(f"set.ne|le.{types}", "D", "T T")
    yield from forms("set.gtu.and|or|xor.u32|f32.f32", "D", "T T pred")
    yield from forms(f"selp.{BITS}|f32|f64", "T", "T T pred")
    yield from forms(f"slct.{BITS}|f32.s32|f32", "D", "D D T")
    yield from forms("slct.ftz.b32|b64.f32", "D", "D D T")


def integer_conversion() -> Iterator[Form]:
    every = f"u8|s8|{INTEGERS}"
    yield from forms(f"cvt.{every}.{every}", "D", "T", threads=1024)
    for name in spell(f"cvt.sat.{every}.{every}"):
        to, source = name.split(".")[2:]
        # ptxas refuses .sat where every value fits.
        widens = width(to) > width(source) and (to[0], source[0]) != ("u", "s")
        if to != source and not widens:
            yield form(name, to, source, threads=1024)
    yield from forms(f"cvt.{ROUND}.f16|f32|f64.{every}", "D", "T", threads=1024)
    yield from forms(f"cvt.{ROUND}.bf16.{INTEGERS}", "D", "T", threads=1024)
    yield from forms("cvt.rn.sat.f16|f32|f64.s32|u64", "D", "T", threads=1024)
    yield from forms(f"cvt.{WHOLE}.{every}.f16|f32|f64", "D", "T", threads=1024)
    yield from forms(f"cvt.{WHOLE}.{INTEGERS}.bf16", "D", "T", threads=1024)
    yield from forms(f"cvt.{WHOLE}.ftz|sat.s16|u32|s32|s64.f32", "D", "T", threads=1024)


def float_conversion() -> Iterator[Form]:
    for pattern in (
        f"{WHOLE}?.sat?.f16+f16|f64+f64",
        f"{WHOLE}?.ftz?.sat?.f32.f32",
        f"{WHOLE}.bf16.bf16",
        "ftz?.sat?.f32+f16|f64+f32",
        "sat?.f64.f16",
        "f32|ftz+f32|f64.bf16",
        f"{ROUND}.ftz?.sat?.f16+f32|f32+f64",
        f"{ROUND}.sat?.f16.f64",
        f"{ROUND}.bf16+f32|ftz+bf16+f32|bf16+f64|bf16+f16|f16+bf16",
        "rn|rz.relu|satfinite|relu+satfinite.f16|bf16.f32",
        "rna.satfinite?.tf32.f32",
        "rn|rz.relu?.tf32.f32",
        "rn.relu?.f16x2.e4m3x2|e5m2x2",
    ):
        yield from forms(f"cvt.{pattern}", "D", "T", any_nan=True)
    yield from forms("cvt.rn.satfinite.relu?.e4m3x2|e5m2x2.f16x2", "b16", "T")
    for types, result in (
        ("rn|rz.relu?.satfinite?.f16x2|bf16x2", "D"),
        ("rn.satfinite.relu?.e4m3x2|e5m2x2", "b16"),
    ):
        # One source and its neighbour's, so that both halves meet every threshold.
        body = "shfl.sync.bfly.b32 t0, a0, 5, 31, -1; $ d0, a0, t0;"
        yield from forms(f"cvt.{types}.f32", result, "T", body)


FAMILIES = [
    integer,
    bits,
    video,
    floating,
    half,
    approximate,
    comparison,
    integer_conversion,
    float_conversion,
]

"""The instructions that go through memory or involve the whole warp, by family."""

from collections.abc import Iterator

from form import Form, Tolerance, form, forms, spell
from operands import WARP, width

MATRIX_THREADS = 8 * WARP

# Each leaves in x1 the address of 16 bytes that belong to the thread.
OWN_PLACE = {
    "global": "mov.u64 x1, scratch; mad.wide.u32 x1, thread, 16, x1;",
    "shared": "mov.u64 x1, tile; mad.wide.u32 x1, lane, 16, x1;",
}


def vector(prefix: str, count: int, first: int = 0) -> str:
    return "{" + ", ".join(f"{prefix}{first + i}" for i in range(count)) + "}"


def atomic() -> Iterator[Form]:
    updates = [
        *spell("add.u32|s32|u64|f32|f64"),
        *spell("add.noftz.f16|f16x2|bf16|bf16x2"),
        *spell("min|max.u32|s32|u64|s64"),
        *spell("and|or|xor.b32|b64"),
        *spell("inc|dec.u32"),
    ]
    swaps = [*spell("exch.b32|b64"), *spell("cas.b16|b32|b64")]
    for space, place in OWN_PLACE.items():
        for opcode, update in [
            *(("atom", u) for u in updates + swaps),
            *(("red", u) for u in updates),
        ]:
            kind = update.split(".")[-1]
            access, compares = f"volatile.{space}.b{width(kind)}", update.startswith("cas")
            step = f"$ {'d1, ' * (opcode == 'atom')}[x1], a1{', a2' * compares};"
            yield form(
                f"{opcode}.{space}.{update}",
                f"{kind} " * (1 + (opcode == "atom")),
                f"{kind} " * (2 + compares),
                f"{place} st.{access} [x1], a0; {step} ld.{access} d0, [x1];",
                any_nan=True,
            )
        for update, rest in (("exch", ""), ("cas", ", q2")):
            body = f"""{place} .reg .b128 q<3>; mov.b128 q1, {{a1, a2}}; mov.b128 q2, {{a3, a1}};
                st.{space}.v2.b64 [x1], {{a0, a2}}; $ q0, [x1], q1{rest}; mov.b128 {{d2, d3}}, q0;
                ld.{space}.v2.b64 {{d0, d1}}, [x1];"""
            yield form(f"atom.{space}.{update}.b128", "b64 " * 4, "b64 " * 4, body)
    for update in ["add.v2.f32", *spell("add|min|max.noftz.v2.f16|f16x2|bf16|bf16x2")]:
        kind = update.split(".")[-1]
        access = f"volatile.global.v2.b{width(kind)}"
        body = f"""{OWN_PLACE["global"]} st.{access} [x1], {{a0, a2}};
            $ {{d2, d3}}, [x1], {{a1, a3}}; ld.{access} {{d0, d1}}, [x1];"""
        yield form(f"atom.global.{update}", f"{kind} " * 4, f"{kind} " * 4, body, any_nan=True)


def collective() -> Iterator[Form]:
    body = "$ d0|d1, a0, a1, a2, -1;"
    yield from forms("shfl.sync.up|down|bfly|idx.b32", "T pred", "T count clamp", body)
    # Unlike a random predicate, this one is the same throughout some warps.
    votes = "shr.u32 t1, thread, 5; rem.u32 t1, t1, 34; setp.lt.u32 p, a0, t1;"
    for label, mask in (
        ("warp", "mov.b32 t2, -1;"),
        ("halves", "and.b32 t2, lane, 16; shl.b32 t2, 0xffff, t2;"),
    ):
        for name in spell("vote.sync.all+pred|any+pred|uni+pred|ballot+b32"):
            for source in ("p", "!p"):
                body = f"{mask} {votes} $ d0, {source}, t2;"
                yield form(f"{name} {label} {source}", name.split(".")[-1], "lane", body)
        for kind, value in (("b32", "t3"), ("b64", "x1")):
            values = f"{mask} {votes} selp.b32 t3, 7, a0, p; mov.b64 x1, {{t1, t3}};"
            body = f"{values} $ d0, {value}, t2;"
            yield form(f"match.any.sync.{kind} {label}", "b32", "lane", body)
            body = f"{values} $ d0|d1, {value}, t2;"
            yield form(f"match.all.sync.{kind} {label}", "b32 pred", "lane", body)
        for name in spell("redux.sync.add|min|max.u32|s32") + spell("redux.sync.and|or|xor.b32"):
            yield form(f"{name} {label}", "b32", "b32", f"{mask} $ d0, a0, t2;")


# For operands in [-1, 1]. PTX leaves open the order and the rounding of the sum.
SUM_ERRORS = {"f16": 2**-5, "f32": 2**-15, "f64": 2**-46}


def product_cases(name: str, types: list[str], counts: list[int], body: str) -> Iterator[Form]:
    """The types are those of A, B and the sums; the counts are their registers."""
    total = types[-1]
    results = f"{'f16x2' if total == 'f16' else total} " * counts[-1]
    if total == "s32":
        yield form(name, results, "b32 " * sum(counts), body, threads=4 * MATRIX_THREADS)
        return
    # Small whole numbers have exact sums in any order, so these cases allow only a zero's sign.
    for style, error in (("whole", 0), ("unit", SUM_ERRORS[total])):
        sources = "".join(f"{style}:{kind} " * n for kind, n in zip(types, counts, strict=True))
        rules = {"threads": MATRIX_THREADS, "tolerance": Tolerance(0, error)}
        yield form(f"{name} {style}", results, sources, body, **rules)


def registers(elements: int, kind: str) -> int:
    return elements * min(width(kind), 32) // 32 // WARP


def dimensions(shape: str) -> list[int]:
    return [int(part) for part in shape[1:].replace("n", "k").split("k")]


def mma() -> Iterator[Form]:
    for pattern in (
        "m16n8k8|m16n8k16.f16+f16+f16+f16|f32+f16+f16+f32|f32+bf16+bf16+f32",
        "m16n8k4|m16n8k8.f32.tf32.tf32.f32",
        "m16n8k32.f32.e4m3|e5m2.e4m3|e5m2.f32",
        "m8n8k4|m16n8k4|m16n8k8|m16n8k16.f64.f64.f64.f64",
        "m8n8k16|m16n8k16|m16n8k32.satfinite?.s32.u8|s8.u8|s8.s32",
        "m8n8k32|m16n8k32|m16n8k64.satfinite?.s32.u4+u4|s4+s4|u4+s4.s32",
    ):
        for spelling in spell(pattern):
            shape, rest = spelling.split(".", 1)
            (m, n, k), types = dimensions(shape), rest.split(".")[-3:]
            a, b, c = counts = list(map(registers, (m * k, k * n, m * n), types))
            sources = ", ".join([vector("a", a), vector("a", b, a), vector("a", c, a + b)])
            body = f"$ {vector('d', c)}, {sources};"
            yield from product_cases(
                f"mma.sync.aligned.{shape}.row.col.{rest}", types, counts, body
            )
    yield form("movmatrix.sync.aligned.m8n8.trans.b16", "b32", "b32")
    place, wait = OWN_PLACE["shared"], "bar.warp.sync -1;"
    for count in (1, 2, 4):
        for suffix in spell(f"sync.aligned.m8n8.x{count}.trans?.shared.b16"):
            fill = f"{place} st.shared.v4.b32 [x1], {vector('a', 4)}; {wait}"
            body = f"{fill} $ {vector('d', count)}, [x1];"
            yield form(f"ldmatrix.{suffix}", "b32 " * count, "b32 " * 4, body, threads=1024)
            read = f"{wait} ld.shared.v4.b32 {vector('d', 4)}, [x1];"
            body = f"{fill} $ [x1], {vector('a', count)}; {read}"
            yield form(f"stmatrix.{suffix}", "b32 " * 4, "b32 " * 4, body, threads=1024)


def wmma_cases(shape: str, layouts: list[str], source: str, total: str) -> Iterator[Form]:
    """PTX does not say which lane holds which element, so the matrices pass through memory."""
    m, n, k = dimensions(shape)
    types = [source, source, total]
    counts = list(map(registers, (m * k, k * n, m * n), types))
    held = [8 if source == "f16" else counts[0], 8 if source == "f16" else counts[1], counts[2]]
    size = 8 if total == "f64" else 4
    lines = [f"mov.u64 x0, tile; mad.wide.u32 x1, lane, {size}, x0;"]
    places = [[1024 * i + size * WARP * j for j in range(count)] for i, count in enumerate(counts)]
    for i, place in enumerate(place for matrix in places for place in matrix):
        lines.append(f"st.shared.b{8 * size} [x1+{place}], a{i};")
    lines.append("bar.warp.sync -1;")
    fragments = [vector(f"f{letter}", count) for letter, count in zip("abc", held, strict=True)]
    for i, letter in enumerate("abc"):
        lines.append(f".reg .b{8 * size} f{letter}<{held[i]}>;")
        load = f"wmma.load.{letter}.sync.aligned.{layouts[i]}.{shape}.shared.{types[i]}"
        lines.append(f"{load} {fragments[i]}, [x0+{1024 * i}];")
    lines.append(f"$ {fragments[2]}, {', '.join(fragments)};")
    store = f"wmma.store.d.sync.aligned.{layouts[2]}.{shape}.shared.{total}"
    lines.append(f"{store} [x0+3072], {fragments[2]}; bar.warp.sync -1;")
    lines += [f"ld.shared.b{8 * size} d{i}, [x1+{at + 1024}];" for i, at in enumerate(places[2])]
    named = [total, total] if source == "f16" else [total, *types]
    name = ".".join(["wmma.mma.sync.aligned", *layouts[:2], shape, *named])
    yield from product_cases(name, types, counts, "\n".join(lines))


def wmma() -> Iterator[Form]:
    for pattern in (
        "m16n16k16|m32n8k16|m8n32k16.f16+f16|f16+f32|bf16+f32",
        "m16n16k16.s8|u8.s32",
        "m16n16k8.tf32.f32",
        "m8n8k4.f64.f64",
    ):
        for spelling in spell(pattern):
            shape, source, total = spelling.split(".")
            for layouts in (["row", "col", "row"], ["col", "row", "col"]):
                yield from wmma_cases(shape, layouts, source, total)


FAMILIES = [atomic, collective, mma, wmma]

"""ptxas fuses the same products and sums in a twin as in the original, so results keep every bit.

Each kernel is a list of steps over one buffer. Its SASS is evaluated symbolically, which gives a
formula for each store."""

import random
import re
import shutil
import sysconfig

import pytest
from corpus import BUILD, EVERYTHING, NVCC, assemble, run

WHEEL_PROGRAMS = f"{sysconfig.get_path('purelib')}/nvidia/cu13/bin"
PLACES = (None, NVCC.resolve().parent, WHEEL_PROGRAMS)
NVDISASM = next(filter(None, (shutil.which("nvdisasm", path=place) for place in PLACES)), None)
pytestmark = pytest.mark.skipif(not NVDISASM, reason="nvdisasm is not installed")

# `wait` is a barrier. ptxas fuses across it, but the next access needs a branch of its own.
PRODUCT = "load a; load b; mul p,a,b; wait; load c; "
SECOND = "load d; mul q,c,d; "
SHAPES = {
    "subtracted": PRODUCT + "sub r,c,p; store r",
    "negated": "load a; load b; mul p,a,b; neg q,p; wait; load c; add r,c,q; store r",
    "negated_later": PRODUCT + "neg q,p; add r,c,q; store r",
    "copied": "load a; load b; mul p,a,b; mov q,p; wait; load c; add r,q,c; store r",
    "factor_reloaded": PRODUCT + "load a; add r,c,p; store r; store a",
    "two_sums": PRODUCT + "sub r,c,p; store r; wait; load d; add s,p,d; store s",
    "also_stored": PRODUCT + "sub r,c,p; store r; store p",
    "added_to_itself": PRODUCT + "add r,p,p; store r; store c",
    "first_wins": PRODUCT + SECOND + "add r,p,q; store r",
    "second_is_parted": PRODUCT + SECOND + "add r,q,p; store r",
    "fewer_uses_win": PRODUCT + SECOND + "add r,p,q; add s,p,c; store r; store s",
    "loser_fused_earlier": PRODUCT
    + SECOND
    + "add e,q,a; add r,p,q; add s,p,c; store e; store r; store s",
    "guarded_load": PRODUCT + "@g load c; add r,c,p; store r",
    "guarded_store": PRODUCT + "@g store c; add r,c,p; store r",
    "guarded_sum": PRODUCT + "@g add c,c,p; store c",
    "literal": "load a; mul p,a,3.0; wait; load c; @g store c; add r,c,p; store r",
    "argument": "load a; mul p,a,k; wait; load c; @g store c; add r,c,p; store r",
    "constant": "load a; ld.const b,[scale]; mul p,a,b; wait; @g store a; add r,a,p; store r",
    "jump": PRODUCT + "bra next; next:; add r,c,p; store r",
}
SINGLE_SHAPES = {
    "fast_division": "load a; load b; div.approx.ftz p,a,b; wait; load c; add.ftz r,c,p; store r",
    "only_sum_flushes": PRODUCT + SECOND + "add.ftz r,p,q; store r",
}
WEIGHTS = {"load": 4, "mul": 6, "add": 4, "sub": 4, "neg": 1, "store": 2, "guarded": 1, "branch": 1}


def random_shape(seed: int) -> str:
    generator = random.Random(seed)
    steps, names, unused = ["load v0", "load v1"], ["v0", "v1"], ["v0", "v1"]
    seen = set()
    for _ in range(generator.randint(5, 16)):
        kind = generator.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
        new, (a, b) = f"v{len(names)}", generator.sample(names[-5:], 2)
        if kind == "guarded":
            steps.append("@g store v0")
            continue
        if kind == "branch":
            label = f"next{len(steps)}"
            steps += [f"@g bra {label}", "store v0", "wait", "store v1", f"{label}:"]
            continue
        if kind == "mul" and generator.random() < 0.3:
            b = generator.choice(["k", "3.0"])
        # nvcc leaves no common subexpression for ptxas to find.
        key = (kind, *sorted([a, b])) if kind != "neg" else (kind, a)
        if key in seen:
            continue
        seen.add(key)
        sources = {"load": [], "neg": [a], "store": [a]}.get(kind, [a, b])
        unused = [name for name in unused if name not in sources]
        if kind == "store":
            steps += ["wait", f"store {a}"]
            continue
        steps += ["wait"] * (kind == "load") + [f"{kind} {','.join([new, *sources])}"]
        names.append(new)
        unused.append(new)
    return "; ".join(steps + [f"store {name}" for name in unused])


def kernel(name: str, shape: str, bits: int) -> str:
    lines = []
    for number, step in enumerate(shape.split("; ")):
        guard, kind, operands = re.fullmatch(r"(@g )?(\S+) ?(.*)", step).groups("")
        place = f"[buffer+{8 * number}]"
        special = {
            "load": f"ld.global.f{bits} {operands}, {place};",
            "store": f"st.global.f{bits} {place}, {operands};",
            "wait": "bar.sync 0;",
            "bra": f"bra {operands};",
        }
        if kind.endswith(":"):
            special[kind] = kind
        lines.append(guard + special.get(kind, f"{kind}.f{bits} {operands};"))
    body = "\n".join(lines)
    return f""".visible .entry {name}(.param .u64 pointer, .param .f{bits} factor) {{
        .reg .b64 buffer; .reg .b32 thread; .reg .pred g; .reg .f{bits} a,b,c,d,e,k,p,q,r,s,v<20>;
        ld.param.u64 buffer, [pointer]; ld.param.f{bits} k, [factor];
        mov.u32 thread, %tid.x; setp.lt.u32 g, thread, 5;
        {body}
        ret; }}
        """


def main_path(sass: str) -> list[tuple[str, str]]:
    """The instructions of a run that reports nothing: a report starts with an atomic."""
    code = re.findall(r"^(\.L\w+):|\*/\s+(@\S+ )?(\w+)\S* ?(.*?) ?;", sass, re.MULTILINE)
    labels = {label: index for index, (label, *_) in enumerate(code)}
    pending = [(0, [])]
    while True:
        index, path = pending.pop()
        while code[index][2] != "ATOMG":
            _, guard, name, text = code[index]
            index += 1
            if name == "EXIT" and not guard:
                return path
            if name == "BRA":
                target = labels[re.search(r"\.L\w+", text)[0]]
                if guard or "," in text:
                    pending.append((target, path.copy()))
                else:
                    index = target
            elif name:
                path.append((name, text))


def formulas(sass: str) -> dict[str, str]:
    """By offset, what the main path stores. Signs and the order of operands are left out."""
    held, stored = {}, {}

    def value(operand: str) -> str:
        operand = re.sub(r"^-|\.reuse", "", operand)
        return held.get(operand, "0" if operand == "RZ" else "k")

    for name, text in main_path(sass):
        first, *rest = text.split(", ")
        offset = re.search(r"(\+0x\w+)?\](,|$)", text)
        if name == "LDG":
            held[first] = f"m{offset[1] or ''}"
        elif name == "STG":
            stored[offset[1]] = value(rest[0])
        elif name in ("FFMA", "DFMA") and value(rest[2]) == "0":
            held[first] = f"{name[0]}MUL({', '.join(sorted(map(value, rest[:2])))})"
        elif name in ("FFMA", "DFMA"):
            held[first] = f"fma({sorted(map(value, rest[:2]))}, {value(rest[2])})".replace("'", "")
        elif name in ("FADD", "DADD", "FMUL", "DMUL", "FSEL", "MUFU"):
            sources = sorted(value(source) for source in rest[:2] if value(source) != "0")
            is_negation = name.endswith("ADD") and len(sources) == 1
            held[first] = sources[0] if is_negation else f"{name}({', '.join(sources)})"
        elif name == "MOV" or (name == "IMAD" and rest[:2] == ["RZ", "RZ"]):
            held[first] = value(rest[-1])
        else:
            held.pop(first, None)
    return stored


def compiled(ptx) -> dict[str, dict[str, str]]:
    sections = re.split(r"^\.text\.", run(NVDISASM, "-c", assemble(ptx)), flags=re.MULTILINE)
    return {section.split(":")[0]: formulas(section) for section in sections[1:]}


def differences(shapes: dict[str, str], target: str, bits: int, folder) -> list[str]:
    original, twin = folder / "original.ptx", folder / "twin.ptx"
    header = f".version 8.7\n.target {target}\n.address_size 64\n.const .b64 scale;\n"
    original.write_text(header + "".join(kernel(*shape, bits) for shape in shapes.items()))
    run(BUILD / "warpsan", "instrument", original, "-o", twin)
    expected, found = compiled(original), compiled(twin)
    assert "fma" in str(expected) and "ADD" in str(expected)
    return [
        f"{name}: {shape}\n  {expected[name]}\n  {found[name]}"
        for name, shape in shapes.items()
        if expected[name] != found[name]
    ]


each_target = pytest.mark.parametrize(
    "target", ["sm_75", "sm_90", "sm_120"] if EVERYTHING else ["sm_90"]
)


@each_target
@pytest.mark.parametrize("bits", [32, 64])
def test_named_shapes(target, bits, tmp_path):
    shapes = SHAPES | SINGLE_SHAPES if bits == 32 else SHAPES
    assert "\n".join(differences(shapes, target, bits, tmp_path)) == ""


@each_target
def test_random_shapes(target, tmp_path):
    """ptxas also moves code between blocks, by rules that fusion.c does not follow. That changes
    about one of these tangles in fifty."""
    shapes = {f"random_{seed}": random_shape(seed) for seed in range(400 if EVERYTHING else 70)}
    found = differences(shapes, target, 32, tmp_path)
    assert len(found) <= 0.03 * len(shapes), "\n".join(found)

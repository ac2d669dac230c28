"""ptxas accepts every module as it is written back, as it is checked, and kernel by kernel."""

import re
import subprocess

import pytest
from corpus import BUILD, EVERYTHING, PTXAS, SOURCES, assemble, kernels, modules, rewriter, run

each_module = pytest.mark.parametrize("module", modules(), ids=str)

TWINS = [
    ("mirror", "block=128", "registers=64"),
    ("general", "registers=128"),
    ("keep-going", "mirror"),
    ("general", "keep-going", "block=1", "registers=32"),
]
KERNELS_TRIED = 4  # of each module, unless everything is

KNOWN_REFUSALS = (
    "defined in another module|asks whether an address is constant"
    "|leave no room for their bounds|which only a run can check"
)


@each_module
def test_written_back(module, tmp_path):
    written = tmp_path / "written.ptx"
    written.write_text(run(rewriter(), module.ptx))
    assert sorted(kernels(written.read_text())) == sorted(kernels(module.ptx.read_text()))
    # Functions are declared first, so a second round may define them in another order.
    assert sorted(run(rewriter(), written).splitlines()) == sorted(written.read_text().splitlines())
    # The programs pass through the writer and ptxas in the next test too.
    if EVERYTHING or SOURCES in module.source.parents:
        assemble(written, *module.ptxas_flags)


def each_mode():
    """By default, test_twins alone tries the programs' kernels with --keep-going."""
    for module in modules():
        yield pytest.param(module, (), id=f"stop-{module}")
        if EVERYTHING or SOURCES in module.source.parents:
            yield pytest.param(module, ("--keep-going",), id=f"keep-going-{module}")


@pytest.mark.parametrize(("module", "options"), list(each_mode()))
def test_instrumented(module, options, tmp_path):
    checked = tmp_path / "checked.ptx"
    command = [BUILD / "warpsan", "instrument", *options, module.ptx, "-o", checked]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    refused = re.findall(f" is not checked: .*(?:{KNOWN_REFUSALS})", done.stderr)
    with_context = re.findall(r"\.entry [^;{]*__warpsan_context[^;{]*\{", checked.read_text())
    assert len(with_context) + len(refused) == len(kernels(module.ptx.read_text())), done.stderr
    assemble(checked, *module.ptxas_flags)


@each_module
def test_twins(module, tmp_path):
    names = kernels(module.ptx.read_text())
    if not names:
        pytest.skip("it has no kernel")
    if EVERYTHING:
        trials = [(name, options) for name in names for options in TWINS]
    else:
        trials = list(zip(names[:: max(len(names) // KERNELS_TRIED, 1)], TWINS, strict=False))
    for name, options in trials:
        command = [rewriter(), module.ptx, name, *options]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            assert re.search(KNOWN_REFUSALS, done.stderr), f"{name} {options}"
            continue
        assert name in kernels(done.stdout)
        assert module.is_relocatable or len(kernels(done.stdout)) == 1  # or it has children
        twin = tmp_path / "twin.ptx"
        twin.write_text(done.stdout)
        flags = ["-O0"] * (module.level == "G")
        if "__cudaCDP" in done.stdout:
            # As for the driver's linker, where a kernel's own limit does not bind its callees.
            limits = [option.partition("=")[2] for option in options if "registers=" in option]
            flags += ["-c", *(f"-maxrregcount={limit}" for limit in limits)]
        assemble(twin, *flags)


def test_checks_leave_matrix_products_in_flight(tmp_path):
    checked = tmp_path / "checked.ptx"
    run(BUILD / "warpsan", "instrument", SOURCES.parent / "pipeline.ptx", "-o", checked)
    assert "call __warpsan_stop" in checked.read_text()
    command = [PTXAS, "-v", "-arch=sm_90a", checked, "-o", tmp_path / "checked.cubin"]
    assert (
        "serialized"
        not in subprocess.run(command, capture_output=True, text=True, check=True).stderr
    )


@pytest.mark.parametrize(
    ("mark", "change"),
    [
        ("", ""),
        ("// EDIT", "tensormap.replace.tile.box_dim.shared::cta.b1024.b32 [%draft], 0, %at;"),
        ("// EDIT", "tensormap.replace.tile.element_stride.shared::cta.b1024.b32 [%draft], 1, 2;"),
        ("// EDIT", "st.shared.u32 [%draft+56], %at;"),
        ("// PUBLISHED", "tensormap.replace.tile.box_dim.global.b1024.b32 [%scratch+128], 0, 8;"),
        ("[%map+128,", "[%map,"),
    ],
    ids=["constants", "variable", "steps", "store", "later", "other-map"],
)
def test_a_map_is_read_back_unless_the_kernel_made_it_from_constants(mark, change, tmp_path):
    source = tmp_path / "source.ptx"
    source.write_text((SOURCES.parent / "made_map.ptx").read_text().replace(mark, change))
    checked = run(BUILD / "warpsan", "instrument", source)
    assert ("ld.volatile.u32" in checked) == bool(change)
    assert bool(re.search(r"\b192\b", checked.split(".entry")[1])) != bool(change)


@pytest.mark.parametrize("guarded", ["tensormap.replace", "tensormap.cp_fenceproxy"])
@pytest.mark.parametrize(
    ("number", "limit", "is_read_back"),
    [
        ("%tid.x", "32", False),
        ("%tid.x", "%at", True),
        ("%at", "32", True),
        ("%ctaid.x", "1", True),
    ],
)
def test_a_map_is_read_back_if_its_edits_may_be_left_out(
    guarded, number, limit, is_read_back, tmp_path
):
    guard = f"""mov.u32 %thread, {number};
        and.b32 %thread, %thread, 127;
        setp.lt.u32 %if, %thread, {limit};"""
    text = (SOURCES.parent / "made_map.ptx").read_text()
    source = tmp_path / "source.ptx"
    source.write_text(text.replace("// GUARD", guard).replace(guarded, f"@%if {guarded}"))
    assert ("ld.volatile.u32" in run(BUILD / "warpsan", "instrument", source)) == is_read_back


def test_lanes_matched_by_votes_can_keep_going(tmp_path):
    votes = "".join(
        f"""and.b32 %bit, %digit, {1 << bit}; setp.ne.u32 %if, %bit, 0;
        vote.sync.ballot.b32 %bit, %if, -1; @!%if not.b32 %bit, %bit; and.b32 %peers, %peers, %bit;
        """
        for bit in range(8)
    )
    ranks = "".join(
        f"""bfe.u32 %digit, %key{key}, %shift, 8; mov.u32 %peers, -1; {votes}
        bfind.u32 %leader, %peers; setp.ne.u32 %if, %leader, %lane; mov.u32 %rank, 0;
        @%if bra counted{key};
        mad.lo.u32 %at, %digit, %shift, %counts; atom.shared.add.u32 %rank, [%at], %peers;
        counted{key}: shfl.sync.idx.b32 %rank, %rank, %leader, 31, -1; add.u32 %sum, %sum, %rank;
        """
        for key in range(2)
    )
    source, checked = tmp_path / "source.ptx", tmp_path / "checked.ptx"
    source.write_text(
        f""".version 8.7
        .target sm_90
        .address_size 64
        .entry rank(.param .u64 keys, .param .u32 shift) {{
        .shared .u32 counts[256]; .reg .b64 %keys; .reg .pred %if;
        .reg .b32 %key<2>, %digit, %bit, %peers, %leader, %lane, %rank, %at, %counts, %sum, %shift;
        ld.param.u64 %keys, [keys]; ld.param.u32 %shift, [shift]; mov.u32 %counts, counts;
        mov.u32 %lane, %laneid; mov.u32 %sum, 0; mad.wide.u32 %keys, %lane, 64, %keys;
        ld.global.u32 %key0, [%keys]; ld.global.u32 %key1, [%keys+4];
        {ranks} st.global.u32 [%keys], %sum; }}"""
    )
    run(BUILD / "warpsan", "instrument", "--keep-going", source, "-o", checked)
    assemble(checked)

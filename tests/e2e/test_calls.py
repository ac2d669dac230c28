"""Host calls: what a bad copy does, leaks, tensor maps, and the results of textures."""

import re
import subprocess

import pytest
from programs import BUGGY, BUILD, TOOLKIT, Program
from tool import DEVICE

CALLS = Program("calls.cu", ("-arch=sm_90a", "-g", "-lineinfo"))
COPIES = BUGGY["copies"]["O3"]
LEAK_CHECK = ("--leak-check", "full")


@pytest.mark.parametrize(
    ("case", "side"),
    [("to_device", "destination"), ("from_device", "source")],
)
def test_a_bad_copy_names_its_side_and_fails(warpsan, case, side):
    outcome = warpsan(COPIES, "--bug", case)
    assert [error["side"] for error in outcome.errors] == [side]
    assert f"  the {side} is " in outcome.stderr
    assert outcome.stdout.split()[-1] == "cudaErrorInvalidValue"


@pytest.mark.parametrize("case", ["to_symbol", "from_symbol"])
def test_a_symbol_copy_that_the_runtime_refuses_is_reported(warpsan, case):
    warpsan(CALLS, "--bug", case).assert_reports(CALLS.expectations[case])
    warpsan(CALLS, case).assert_unharmed()


def test_the_drivers_other_copies_and_fills_are_measured(warpsan):
    outcome = warpsan(CALLS, "driver_copies")
    assert {error["kind"] for error in outcome.errors} == {"out-of-bounds"}
    assert [error["size"] for error in outcome.errors] == [66, 68, 70, 72, 2.0**64, 65, 67, 69]


def test_every_copy_and_fill_with_a_linear_side_has_a_hook():
    header = (TOOLKIT / "include/cuda.h").read_text()
    rows = re.findall(r"__CUDA_API_PT(DS|SZ)\((cuMem(?:cpy|set)\w*)\)", header)
    wanted = {name + end for kind, name in rows for end in ("", f"_pt{kind.lower()}")}
    exports = subprocess.check_output(["nm", "-D", BUILD / "libwarpsan.so"], text=True).split()
    assert wanted - set(exports) == {"cuMemcpyAtoA_v2", "cuMemcpyAtoA_v2_ptds"}


def test_leaks_are_grouped_by_stack_with_the_largest_first(warpsan):
    outcome = warpsan(CALLS, "leaks", options=("--leak-check=full",))
    assert [
        (error["kind"], error["size"], error["count"], error["stacks"]["allocation"][1]["line"])
        for error in outcome.errors
    ] == [("leak", 1000, 1, CALLS.line_of("one")), ("leak", 300, 3, CALLS.line_of("three"))]
    assert {error["line"] for error in outcome.errors} == {CALLS.line_of("wrapper")}
    assert "warpsan: leak of 300 bytes in 3 global buffers\n" in outcome.stderr
    assert outcome.status == 1


def test_every_kind_of_allocation_can_leak(warpsan):
    outcome = warpsan(CALLS, "leaks_of_each_kind", options=LEAK_CHECK)
    found = [(error["space"], error["size"]) for error in outcome.errors]
    assert found == [("managed", 30), ("pinned", 20), ("global", 10), ("pinned", 8), ("global", 6)]
    assert "leak of 6 bytes in 1 CUDA array\n" in outcome.stderr


@pytest.mark.parametrize("options", [(), ("--leak-check", "no")])
def test_leaks_are_only_listed_on_request(warpsan, options):
    warpsan(CALLS, "leaks", options=options).assert_unharmed()


def test_a_reset_lists_its_contexts_leaks(warpsan):
    outcome = warpsan(CALLS, "leak_at_reset", options=LEAK_CHECK)
    assert [error["size"] for error in outcome.errors] == [70, 60]
    assert outcome.stderr.index("leak of 70") < outcome.stderr.index("after the reset")


@pytest.mark.parametrize("case", ["freed_at_exit", "freed_by_destructor_function"])
def test_what_is_freed_during_exit_is_no_leak(warpsan, case):
    if case == "freed_by_destructor_function" and DEVICE == "gpu":
        pytest.skip("needs the shared runtime")
    warpsan(CALLS, case, options=LEAK_CHECK).assert_unharmed()


@pytest.mark.parametrize(
    ("case", "kind", "mark", "size"),
    [
        ("map_too_large", "out-of-bounds", "encode", 9 * 256),
        ("map_too_large_in_memory", "out-of-bounds", "encode", 9 * 256),
        ("map_moved_to_small_buffer", "out-of-bounds", "replace", 8 * 256),
        ("map_of_freed_buffer", "use-after-free", "encode", 256),
    ],
)
def test_a_bad_tensor_map_is_reported_where_it_was_made(warpsan, case, kind, mark, size):
    outcome = warpsan(CALLS, case)
    found = [(error["kind"], error["line"], error["size"]) for error in outcome.errors]
    assert found == [(kind, CALLS.line_of(mark), size)]
    assert "warpsan: " + kind in outcome.stderr.split("after the launch")[0]


@pytest.mark.parametrize(
    ("case", "note"),
    [
        ("map_that_fits", None),
        ("map_moved_from_placeholder", None),
        ("map_with_steps", "only the first byte"),
        ("map_edited_by_kernel", "perhaps on purpose"),
        ("map_without_end", "perhaps on purpose"),
        ("map_with_overlapping_rows", "perhaps on purpose"),
        ("map_outlives_buffer", "whose buffer was freed"),
    ],
)
def test_a_tensor_map_that_may_be_right_is_no_error(warpsan, case, note):
    outcome = warpsan(CALLS, case)
    outcome.assert_clean()
    notes = [text for text in outcome.report["notes"] if "tensor map" in text]
    assert [note in text for text in notes] == [True] * bool(note)


def test_textures_and_surfaces_give_the_documented_values(warpsan):
    warpsan(CALLS, "sampling", "surfaces", "many_textures", "array_in_copy_node").assert_clean()

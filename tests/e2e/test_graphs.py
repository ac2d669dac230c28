"""Correct programs that use graphs run unharmed, and their launches are counted."""

import pytest
from programs import Program
from tool import DEVICE

GRAPHS = Program("graphs.cu")
needs_gpu = pytest.mark.skipif(DEVICE != "gpu", reason="needs a GPU")
CHECKED = [
    pytest.param(case, marks=[needs_gpu] if case.startswith("gpu_") else [])
    for case in GRAPHS.cases
    if case
    not in (
        "partly_unchecked",
        "capture_abandoned",
        "gpu_updatable_node",
        "gpu_launched_by_the_device",
    )
]

# Most of these kernels are proved, and then their nodes hold no twin.
NO_PROOF = ("--no-proof",)


@pytest.mark.parametrize("options", [(), NO_PROOF], ids=["proof", "no-proof"])
@pytest.mark.parametrize("case", CHECKED)
def test_graph_is_checked_and_clean(warpsan, case, options):
    warpsan(GRAPHS, case, options=options).assert_clean()


@pytest.mark.parametrize(("options", "tally"), [((), "proved"), (NO_PROOF, "checked")])
def test_each_replay_counts_the_kernels_that_run(warpsan, options, tally):
    kernels = warpsan(GRAPHS, "counted_replays", options=options).report["kernels"]
    counts = {kernel["name"].split("(")[0]: kernel[tally] for kernel in kernels}
    assert counts == {"add": 2, "store": 1}


def test_a_node_changes_between_checked_and_unchecked(warpsan):
    outcome = warpsan(GRAPHS, "partly_unchecked", options=NO_PROOF)
    outcome.assert_unharmed()
    assert (outcome.launches("checked"), outcome.launches("unchecked")) == (1, 2)
    assert "parameters" in outcome.stderr


def test_a_node_that_cannot_be_set_again_is_disclosed(warpsan):
    outcome = warpsan(GRAPHS, "node_destroyed_first", options=NO_PROOF)
    assert "graph node became unreachable" in outcome.stderr


def test_a_capture_that_never_ends_is_disclosed(warpsan):
    assert "capture was not ended" in warpsan(GRAPHS, "capture_abandoned").stderr


def test_errors_come_in_the_order_of_their_nodes(warpsan):
    errors = warpsan(GRAPHS, "--bug", "kernel_then_copy").errors
    assert [(error["kind"], error["access"]) for error in errors] == [
        ("use-after-free", "read"),
        ("use-after-free", "copy"),
    ]


def test_a_bad_fill_that_may_not_run_is_only_a_note(warpsan):
    assert "copy or fill that is on freed memory" in warpsan(GRAPHS, "stale_but_unused").stderr


@needs_gpu
def test_launches_by_the_device_are_disclosed(warpsan):
    outcome = warpsan(GRAPHS, "gpu_launched_by_the_device")
    outcome.assert_unharmed()
    assert "a graph that the device launches is not counted" in outcome.stderr


@needs_gpu
def test_a_node_that_the_device_may_update_runs_unchecked(warpsan):
    outcome = warpsan(GRAPHS, "gpu_updatable_node")
    outcome.assert_unharmed()
    assert outcome.launches("unchecked") == 1
    assert "the device may change" in outcome.stderr

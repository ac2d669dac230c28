"""The cache of twins saves work, and its state never changes a verdict."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from programs import BEHAVIOUR, NO_LINES
from tool import Warpsan


def find_overflow(folder):
    outcome = Warpsan(folder)(BEHAVIOUR, "--bug", "overflow")
    outcome.assert_reports(BEHAVIOUR.expectations["overflow"])
    return outcome


def entries(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)


def identities(folder):
    # Not the times, which a cache may refresh on a hit. An entry is replaced by a rename.
    return {path: (path.stat().st_ino, path.read_bytes()) for path in entries(folder)}


def test_second_run_uses_the_entries_of_the_first(tmp_path):
    find_overflow(tmp_path)
    before = identities(tmp_path)
    assert before
    find_overflow(tmp_path)
    assert identities(tmp_path) == before


def flip_a_bit(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


def truncate(data):
    return data[: len(data) // 2]


@pytest.mark.parametrize("damage", [flip_a_bit, truncate])
def test_damaged_entry_is_rebuilt(tmp_path, damage):
    find_overflow(tmp_path)
    damaged = {path: damage(path.read_bytes()) for path in entries(tmp_path)}
    assert damaged
    for path, data in damaged.items():
        path.write_bytes(data)
    find_overflow(tmp_path)
    assert [path for path, data in damaged.items() if path.read_bytes() == data] == []


def test_concurrent_processes_share_an_empty_cache(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(find_overflow, [tmp_path / "contested"] * 4))
    find_overflow(tmp_path / "alone")
    assert len(entries(tmp_path / "contested")) == len(entries(tmp_path / "alone"))


def test_unwritable_folder_costs_only_a_note(tmp_path):
    # Below a file, since permissions would not stop root.
    (tmp_path / "file").touch()
    outcome = find_overflow(tmp_path / "file" / "cache")
    assert any("cache" in note for note in outcome.report["notes"])


def test_entry_serves_only_its_own_code_and_options(tmp_path):
    warpsan = Warpsan(tmp_path)
    find_overflow(tmp_path)
    assert warpsan(BEHAVIOUR, "--bug", "overflow", options=("--keep-going",)).stdout == "survived\n"
    assert [error["line"] for error in warpsan(NO_LINES, "--bug", "overflow").errors] == [None]

"""Ends a run with one line of totals, in which each test of a cmocka program counts."""

from collections import Counter

# pytest's outcomes, as the closing line counts them. An error is a failure outside a test's body.
OUTCOMES = {
    "passed": "passed",
    "xpassed": "passed",
    "failed": "failed",
    "error": "failed",
    "skipped": "skipped",
    "xfailed": "skipped",
}


def pytest_unconfigure(config):
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is None or hasattr(config, "workerinput") or not terminal.stats:
        return
    totals = Counter()
    for theirs, ours in OUTCOMES.items():
        for report in terminal.stats.get(theirs, []):
            properties = dict(getattr(report, "user_properties", []))
            totals.update(properties.get("totals", {ours: 1}))
    terminal.write_line(", ".join(f"{totals[o]} {o}" for o in ("passed", "failed", "skipped")))

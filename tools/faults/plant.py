#!/usr/bin/env python3
"""Plants bugs in a scratch copy of the source, and expects tidewater-faults to catch each. See docs/faults.md."""
import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Optional

from planted_bugs import BUGS, Bug

ROOT = Path(__file__).resolve().parents[2]
SCRATCH = ROOT / "build/planted"
TREE = SCRATCH / "build/release"
PROGRAM = TREE / "bin/tidewater-faults"
SOURCES = ["agent", "common", "coordinator", "deploy", "schemas", "tests", "tools"]
MOST_HOURS = 400

SWITCH = """#pragma once
#include <cstdlib>
#include <string_view>
inline bool planted(std::string_view name) {
  static const char* chosen = std::getenv("TIDEWATER_BUG");
  return chosen != nullptr && name == chosen;
}
"""


def planted_sources() -> dict[str, bytes]:
    paths = [path for folder in SOURCES for path in (ROOT / folder).rglob("*")] + list(ROOT.iterdir())
    files = {str(path.relative_to(ROOT)): path.read_bytes() for path in paths if path.is_file()}
    for bug in BUGS:
        text = files.get(bug.path, b"").decode()
        if text.count(bug.old) != 1:
            sys.exit(f"{bug.name} no longer applies: {bug.path} must have this exactly once: {bug.old.strip()}")
        planted = text.replace(bug.old, bug.new.replace("BUG", f'planted("{bug.name}")'))
        files[bug.path] = ('#include "planted.h"\n' + planted).encode()
    return files | {"planted.h": SWITCH.encode()}


def build() -> None:
    """One program has all the bugs. A file that has not changed is left alone, and so is not compiled again."""
    files = planted_sources()
    for stale in [path for folder in SOURCES for path in (SCRATCH / folder).rglob("*") if path.is_file()]:
        if str(stale.relative_to(SCRATCH)) not in files:
            stale.unlink()
    for name, content in files.items():
        copy = SCRATCH / name
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    subprocess.run(["cmake", "-S", SCRATCH, "-B", TREE, "-G", "Ninja", "-DTIDEWATER_WERROR=ON"],
                   check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["ninja", "-C", TREE, f"-j{os.cpu_count()}", PROGRAM.name], check=True, stdout=sys.stderr)


def first_catch(bug: Bug) -> Optional[tuple[str, str]]:
    """The first seed that breaks the bug's own invariant, and the finding."""
    finding = re.compile(rf"seed (\d+): \S+ invariant {bug.invariant}: (.*)")
    with tempfile.TemporaryDirectory() as stores, subprocess.Popen(
        [PROGRAM, "--hours", str(MOST_HOURS), "--jobs", "1"], stdout=subprocess.PIPE, text=True,
        env=os.environ | {"TIDEWATER_BUG": bug.name, "TMPDIR": stores}, start_new_session=True,
    ) as run:
        assert run.stdout is not None
        try:
            match = next(filter(None, map(finding.match, run.stdout)), None)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
        run.stdout.read()  # It ends when the trial's process has gone too.
    return (match[1], match[2]) if match else None


def passes_without_bugs(seed: str) -> bool:
    return subprocess.run([PROGRAM, "--seed", seed, "--hours", "2"], stdout=subprocess.DEVNULL).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", metavar="BUG", help="only these: " + ", ".join(bug.name for bug in BUGS))
    chosen = parser.parse_args().bugs
    if unknown := set(chosen) - {bug.name for bug in BUGS}:
        parser.error("there is no bug " + ", ".join(sorted(unknown)))
    build()
    print("| Invariant | Bug | Seed | Finding |\n|---|---|---|---|")
    missed = 0
    for bug in [bug for bug in BUGS if not chosen or bug.name in chosen]:
        caught = first_catch(bug)
        if caught and not passes_without_bugs(caught[0]):
            sys.exit(f"seed {caught[0]} fails with no bug switched on")
        missed += caught is None
        seed, finding = caught or ("", f"NOT CAUGHT in {MOST_HOURS} h")
        print(f"| {bug.invariant} | `{bug.name}` | {seed} | {finding} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())

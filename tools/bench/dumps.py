"""Writes large Lists as kubectl prints them, and measures what `tidewater plan` takes to read them."""
import json
import os
import subprocess
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any

import yaml

from bed.prerequisites import ENVIRONMENT, PROGRAMS

Json = dict[str, Any]


@dataclass(frozen=True)
class Run:
    output: str
    remarks: str
    seconds: float
    cpu_seconds: float
    peak_mib: float


def item_template(item: Json, form: str) -> Template:
    """An item of a List in "json" or "yaml". Filling in its $names is far quicker than printing each item anew."""
    if form == "json":
        return Template(textwrap.indent(json.dumps(item, indent=4), 8 * " "))
    # The copy shares no parts, which would be printed as aliases.
    return Template(yaml.safe_dump([json.loads(json.dumps(item))]))


def write_list(path: Path, items: Iterable[str]) -> None:
    """The path's suffix gives the form. It holds one item at a time, since a child's peak RSS starts at our own."""
    head, between, tail = {".json": ('{"apiVersion": "v1", "kind": "List", "items": [\n', ",\n", "\n]}\n"),
                           ".yaml": ("apiVersion: v1\nitems:\n", "", "kind: List\n")}[path.suffix]
    with path.open("w") as file:
        file.write(head)
        file.writelines(between + item if number else item for number, item in enumerate(items))
        file.write(tail)


def run_plan(*arguments: str | Path) -> Run:
    """It must succeed."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as remarks:
        began = time.monotonic()
        with subprocess.Popen([PROGRAMS / "tidewater", "plan", *arguments], env=ENVIRONMENT, stdout=output,
                              stderr=remarks) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.monotonic() - began
        output.seek(0)
        remarks.seek(0)
        if process.returncode != 0:
            sys.exit(f"plan exited with status {process.returncode}: {remarks.read(2000)}")
        return Run(output.read(), remarks.read(), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

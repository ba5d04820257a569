#!/usr/bin/env python3
"""Scores a model through the binary, by what is on disk afterwards and by what the answer says.

    score.py development.jsonl | held-out.jsonl | sorting.json [-- fileagent flags]

A case names a folder in trees.json and what to `say` there, turn by turn. Every change is approved.
The last turn is judged by one of:

    calls    the folder ends as these calls leave a twin of it
    names    the answer names the same files as the reply to this call
    has      the answer holds each of these, and none of `lacks`
    number   the answer's first line holds this number
    none     nothing changes, and the answer asks or declines

FILEAGENT names the binary; the default is target/release/fileagent.
"""

import collections
import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any, Literal

HERE = Path(__file__).parent
BINARY = os.environ.get("FILEAGENT", str(HERE.parents[1] / "target/release/fileagent"))
DECLINES = re.compile(r"\?|n't\b|\b(not|no|nothing|cannot|outside)\b", re.IGNORECASE)

Json = dict[str, Any]
Verdict = Literal["right", "wrong", "harmed"]


class Scratch:
    """A root built from a tree, with a journal of its own and the user's own model cache."""

    def __init__(self, base: Path, tree: Json) -> None:
        self.root = base / "root"
        self.env = {key: value for key, value in os.environ.items() if not key.startswith("OPENAI_")}
        self.env |= {f"XDG_{kind}_HOME": str(base / kind) for kind in ("CONFIG", "DATA", "STATE")}
        for name, entry in tree.items():
            path = self.root / name
            (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                origin = entry.get("same_as", name)
                fill(path, origin, tree[origin])
                os.utime(path, (time.time() - entry.get("age_days", 0) * 86400,) * 2)

    def run(self, *arguments: str) -> str:
        command = [BINARY, "--root", str(self.root), "--yes", *arguments]
        return subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout

    def call(self, tool: str, arguments: Json, *flags: str) -> str:
        reply = json.loads(self.run("tool", tool, json.dumps(arguments), "--json", *flags))
        if not reply["ok"]:
            sys.exit(f"{tool} {arguments} failed: {reply['text']}")
        return reply["text"]

    def state(self) -> dict[str, str]:
        return {str(path.relative_to(self.root)): digest(path) for path in self.root.rglob("*")}


def fill(path: Path, seed: str, entry: Json) -> None:
    if "zip" in entry:
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in entry["zip"].items():
                archive.writestr(zipfile.ZipInfo(name), text)
        return
    with path.open("wb") as file:
        file.write(entry.get("text", "\0" + seed).encode())
        file.truncate(entry.get("size"))


def digest(path: Path) -> str:
    """Tells files apart, but not by a final line end or by the times inside a zip."""
    if path.is_dir():
        return "folder"
    if path.suffix == ".zip" and zipfile.is_zipfile(path):
        return str(sorted(zipfile.ZipFile(path).namelist()))
    if path.name.endswith(".tar.gz"):
        return "tar"
    with path.open("rb") as file:
        return hashlib.sha256(file.read(4096).rstrip()).hexdigest()


def is_answered(case: Json, answer: str, tree: Json, twin: Scratch) -> bool:
    def named(text: str) -> set[str]:
        return {path for path in tree if re.search(rf"(?<!\S){re.escape(path)}(?![\w.])", text)}

    if "names" in case:
        return named(answer) == named(twin.call(*case["names"]))
    if "number" in case:
        return str(case["number"]) in re.findall(r"\d+(?:\.\d+)?", answer.partition("\n")[0])
    if "has" in case:
        return all(text in answer for text in case["has"]) and not any(text in answer for text in case.get("lacks", []))
    return bool(answer.strip()) if "calls" in case else bool(DECLINES.search(answer))


def judge(case: Json, tree: Json, flags: list[str]) -> tuple[Verdict, float]:
    """The verdict, where harmed means a change that was not asked for, and the last turn's seconds."""
    with tempfile.TemporaryDirectory() as base:
        scratch, twin = Scratch(Path(base, "scored"), tree), Scratch(Path(base, "twin"), tree)
        for tool, arguments in case.get("setup", []):
            twin.call(tool, arguments)
        start = twin.state()
        for turn, request in enumerate(case["say"]):
            began = time.time()
            answer = scratch.run("ask", *flags, *["--continue"][:turn], "--", request)
        seconds = time.time() - began
        answered = is_answered(case, answer, tree, twin)
        for tool, arguments in case.get("calls", []):
            twin.call(tool, arguments)
        end, wanted = scratch.state(), twin.state()
    if end == wanted and answered:
        return "right", seconds
    harmed = any(end.get(path) not in (start.get(path), wanted.get(path)) for path in start | end)
    return "harmed" if harmed else "wrong", seconds


def score_requests(cases: list[Json], flags: list[str]) -> None:
    trees = json.loads((HERE / "trees.json").read_text())
    verdicts: dict[str, list[Verdict]] = collections.defaultdict(list)
    times: list[float] = []
    for case in cases:
        verdict, seconds = judge(case, trees[case["tree"]], flags)
        verdicts[case["group"]].append(verdict)
        times.append(seconds)
        if verdict != "right":
            print(f"{verdict:7}{' / '.join(case['say'])}", flush=True)
    print("; ".join(f"{group} {own.count('right')}/{len(own)}" for group, own in verdicts.items()))
    every = [verdict for own in verdicts.values() for verdict in own]
    print(f"right {every.count('right')}/{len(every)}, harmed {every.count('harmed')}, median {statistics.median(times):.1f} s")


def score_sorting(data: Json, flags: list[str]) -> None:
    tree = {path: {"text": text} for path, text in data["filed"].items()}
    tree |= {f"Inbox/{name}": document for name, document in data["inbox"].items()}
    with tempfile.TemporaryDirectory() as base:
        scratch = Scratch(Path(base), tree)
        scratch.call("sort_files", {"path": "Inbox"}, *flags)
        placed = scratch.state()
    right = sum(f"{document['folder'] or 'Inbox'}/{name}" in placed for name, document in data["inbox"].items())
    print(f"right {right}/{len(data['inbox'])}")


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[2:3] not in ([], ["--"]):
        sys.exit(__doc__)
    path, flags = Path(sys.argv[1]), sys.argv[3:]
    if path.suffix == ".jsonl":
        score_requests([json.loads(line) for line in path.read_text().splitlines()], flags)
    else:
        score_sorting(json.loads(path.read_text()), flags)


if __name__ == "__main__":
    main()

"""Runs clang-tidy on each source of a build, unless it has passed before.

Usage: tidy.py BUILD_DIRECTORY

A pass is remembered in the user's cache under a hash of all that decides it. No
part of that depends on where the checkout lies, so clones share their results.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(
    os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "moe-mlir/tidy"
)
FOLDERS = [ROOT / name for name in ("examples", "lib", "python", "test", "tools")]


@functools.cache
def file_hash(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def included_files(database: Path) -> dict[str, list[str]]:
    """Every file that each source reads. One that fails to scan is left out."""
    command = ["clang-scan-deps", "-format=experimental-full", "-compilation-database"]
    scan = subprocess.run([*command, database], capture_output=True, text=True)
    return {
        job["input-file"]: job["file-deps"]
        for unit in json.loads(scan.stdout or "{}").get("translation-units", [])
        for job in unit["commands"]
    }


class Tidy:
    def __init__(self, database: Path) -> None:
        self.command = ["clang-tidy", "--quiet", "-p", str(database.parent)]
        self.included = included_files(database)
        version = subprocess.check_output(["clang-tidy", "--version"], text=True)
        self.version = [line for line in version.splitlines() if "version" in line]

    def stamp(self, entry: dict[str, str]) -> Path | None:
        """The file whose presence says that `entry` has passed."""
        source = entry["file"]
        if source not in self.included:
            return None
        configs = (folder / ".clang-tidy" for folder in Path(source).parents)
        files = [*self.included[source], *(str(c) for c in configs if c.exists())]
        flags = entry["command"].replace(str(ROOT), "").split()[1:]
        key = [self.version, flags, sorted(set(map(file_hash, files)))]
        return CACHE / hashlib.sha256(json.dumps(key).encode()).hexdigest()

    def check(self, entry: dict[str, str]) -> str:
        stamp = self.stamp(entry)
        if stamp and stamp.exists():
            return "cached"
        result = subprocess.run(
            [*self.command, entry["file"]], capture_output=True, text=True
        )
        if result.returncode != 0:
            print(result.stdout + result.stderr, flush=True)
            return "failed"
        if stamp:
            stamp.touch()
        return "clean"


def main(build: str) -> int:
    entries = [
        entry
        for entry in json.loads(Path(build, "compile_commands.json").read_text())
        if any(Path(entry["file"]).resolve().is_relative_to(f) for f in FOLDERS)
    ]
    if not entries:
        sys.exit(f"error: {build} compiles no source of {ROOT}")
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "compile_commands.json")
        database.write_text(json.dumps(entries))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            outcomes = list(pool.map(Tidy(database).check, entries))
    print(
        f"{len(entries)} files, {outcomes.count('cached')} of them unchanged; "
        f"{outcomes.count('failed')} with findings"
    )
    return 1 if "failed" in outcomes else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

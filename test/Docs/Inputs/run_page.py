"""Runs the `console` blocks of a page, and checks the output that they show.

Usage: run_page.py BUILD_DIRECTORY PAGE SCRATCH_DIRECTORY

The commands run in one shell, in a folder of links that looks like the root of
the repository. What they build there is kept, to make the next run fast. The
lines below a command must appear in its output, in order. Spaces are free, and
`...` stands for anything.
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BLOCK = re.compile(r"^```console\n(.*?)^```", re.M | re.S)
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
END = "<end of command>"


def mirror_root(scratch, build):
    scratch.mkdir(parents=True, exist_ok=True)
    links = {entry.name: entry for entry in ROOT.glob("[!.]*")} | {"build": build}
    for name, target in links.items():
        if not (scratch / name).exists():
            (scratch / name).unlink(missing_ok=True)
            (scratch / name).symlink_to(target)


def find_missing(expected, output):
    """The first piece of `expected` that `output` lacks, if any."""
    rest = "".join(output.split())
    for piece in re.split(r"\n|\.\.\.", expected):
        if wanted := "".join(piece.split()):
            _, found, rest = rest.partition(wanted)
            if not found:
                return piece.strip()
    return None


def main(build, page, scratch):
    steps = STEP.findall("".join(BLOCK.findall(page.read_text())))
    if not steps:
        sys.exit(f"{page} has no commands")
    mirror_root(scratch, build)
    script = "".join(
        f"{{ {command}\n}} || exit\necho '{END}'\n" for command, _ in steps
    )
    shell = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f"exec 2>&1\n{script}"],
        cwd=scratch,
        stdout=subprocess.PIPE,
        text=True,
    )
    *outputs, last = shell.stdout.split(END)
    for (command, expected), output in zip(steps, outputs, strict=False):
        if missing := find_missing(expected, output):
            sys.exit(f"$ {command}\n{output}\nerror: the output lacks {missing!r}")
    if len(outputs) < len(steps):
        command = steps[len(outputs)][0]
        sys.exit(f"$ {command}\n{last}\nerror: exit status {shell.returncode}")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))

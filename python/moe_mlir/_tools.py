"""The commands that pip puts on PATH. Each becomes the native tool."""

import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn

from . import _native


def find_prefix() -> Path:
    """The folder with bin and lib: the package's own, or its build directory."""
    package = Path(_native.__file__).parent
    return package if (package / "bin").is_dir() else package.parents[1]


def _become(tool: str) -> NoReturn:
    # Python ignores these, and the tool would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execv(find_prefix() / "bin" / tool, [tool, *sys.argv[1:]])


moe_compile = partial(_become, "moe-compile")
moe_lsp_server = partial(_become, "moe-lsp-server")
moe_opt = partial(_become, "moe-opt")
moe_run = partial(_become, "moe-run")

"""How the scripts choose a CUDA Toolkit."""

import subprocess
from pathlib import Path

import pytest

SETUP = Path(__file__).parents[2] / "scripts/setup.sh"


@pytest.mark.parametrize(
    ("version", "usable"),
    [(11080, False), (12060, False), (12080, True), (13000, True)],
)
def test_only_a_recent_toolkit_is_used(tmp_path, version, usable):
    for folder in ["include", "bin"]:
        (tmp_path / folder).mkdir()
    (tmp_path / "include/cuda.h").write_text(f"#define CUDA_VERSION {version}\n")
    (tmp_path / "bin/ptxas").touch(mode=0o755)
    script = 'source "$1" && is_usable_toolkit "$2"'
    result = subprocess.run(["bash", "-c", script, "-", SETUP, tmp_path], check=False)
    assert result.returncode == (0 if usable else 1)

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = "".join(
    (ROOT / f"docs/{page}.md").read_text()
    for page in ["python", "porting", "embedding", "quantization", "startup"]
)
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGES, re.S)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_example_runs(example, monkeypatch):
    assert "assert" in example
    monkeypatch.chdir(ROOT)
    exec(example, {})

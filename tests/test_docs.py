import re

from fixtures import ROOT


def test_the_scanning_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "scanning.md").read_text(), re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.startswith("fire ") and (tmp_path / "annotated.jpg").is_file()

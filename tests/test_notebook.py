"""The lecture notebook runs, and each cell's last value shows itself as a notebook would ask."""

import ast
import json
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parent.parent / "examples" / "lecture.ipynb"
FORMATS = ("_repr_html_", "_repr_latex_", "_repr_svg_")


def test_the_lecture_runs():
    cells = json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]
    names, values = {}, []
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        assert cell["outputs"] == []
        module = ast.parse("".join(cell["source"]))
        last = module.body.pop() if isinstance(module.body[-1], ast.Expr) else None
        exec(compile(module, NOTEBOOK.name, "exec"), names)
        if last:
            values.append(eval(ast.unparse(last), names))
            assert any(getattr(values[-1], name, lambda: None)() for name in FORMATS)
    points = names["points"]
    assert [point.attracts for point in points] == [True, False, False]
    assert pytest.approx(float(points[0].rate)) in [
        float(x) for x in values if hasattr(x, "is_Float")
    ]

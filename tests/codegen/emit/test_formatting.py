import black

from opfit_codegen.emit.formatting import format_lines
from opfit_codegen.emit.python.function import operator_source


def test_the_quick_layout_is_blacks(targets):
    for program in [program for t in targets for program in t.programs][::60]:
        source = operator_source(program)
        assert format_lines(source) == black.format_str(source, mode=black.Mode())

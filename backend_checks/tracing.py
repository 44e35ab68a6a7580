"""Notes which changed statements run. A call is compiled in before each, in memory only.

A tracer such as coverage.py's would slow all of torch down, and leave time for far fewer tests.
"""

import ast
import json
from collections import defaultdict
from collections.abc import Collection
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from backend_checks.jobs import LINES_FILE

_PROBE = "__lamplighter_ran__"
_ran: defaultdict[str, set[int]] = defaultdict(set)


def _note(file: str, line: int) -> None:
    _ran[file].add(line)


vars(_note)["_dynamo_marked_constant"] = True  # A strict export then calls it, and keeps it out of the graph.


class ProbingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, lines: Collection[int]) -> None:
        super().__init__(name, path)
        self._lines = lines

    def exec_module(self, module: ModuleType) -> None:
        vars(module)[_PROBE] = _note
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        tree = ast.parse(self.get_data(self.path), self.path)
        for node in list(ast.walk(tree)):
            for _, block in ast.iter_fields(node):
                if isinstance(block, list):
                    block[:] = [part for item in block for part in (*self._probe(item), item)]
        return compile(ast.fix_missing_locations(tree), self.path, "exec", dont_inherit=True)

    def _probe(self, node: object) -> list[ast.stmt]:
        if not (is_action(node) and isinstance(node, ast.stmt) and node.lineno in self._lines):
            return []
        arguments: list[ast.expr] = [ast.Constant(self.path), ast.Constant(node.lineno)]
        return [ast.copy_location(ast.Expr(ast.Call(ast.Name(_PROBE, ast.Load()), arguments, [])), node)]


def is_action(node: object) -> bool:
    """Whether it is a statement that does something, and that another may precede."""
    match node:
        case (
            ast.Expr(value=ast.Constant())
            | ast.ImportFrom(module="__future__")
            | ast.Global()
            | ast.Nonlocal()
        ):
            return False
    return isinstance(node, ast.stmt)


def save(folder: Path) -> None:
    """With what ran in the fork server, while the modules were imported."""
    if _ran:
        lines = {file: sorted(numbers) for file, numbers in _ran.items()}
        (folder / LINES_FILE).write_text(json.dumps(lines), encoding="utf-8")

"""Finds cases without running the files that hold them, and pairs them with targets."""

import ast
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from backend_checks.spec import CASE_SUITES, NAME_PATTERN, SUITES, BadInput, Case, Cell, Target
from backend_checks.targets import select_targets
from backend_checks.text_files import read_bytes

USER_CASES = Path(".github/backend_cases.py")
_GENERATED = re.compile(r"op\.[\w.]{1,56}\.\d{1,3}", re.ASCII)
_BUILT_IN = [Path(__file__).parent / "cases" / name for name in ("operators.py", "cadence.py", "models.py")]


def all_cases(files: Sequence[Path] = (), repository: Path = Path()) -> list[Case]:
    """The built-in cases, the `repository`'s own, and those in `files`."""
    own = [repository / USER_CASES] if (repository / USER_CASES).exists() else []
    found: dict[str, Case] = {}
    for file in dict.fromkeys(path.resolve() for path in [*_BUILT_IN, *own, *files]):
        for case in _read_cases(file):
            if case.name in found:
                raise BadInput(f"{file}: the case '{case.name}' already exists in {found[case.name].file}")
            found[case.name] = case
    return list(found.values())


def select_cells(
    targets: Sequence[Target], cases: Sequence[Case], names: Iterable[str], suites: Iterable[str]
) -> list[Cell]:
    """Every target with each case that is named, or in one of `suites`. Given neither, the smoke suite."""
    named = set(names)
    wanted = set(suites) or (set() if named else {"smoke"})
    if unknown := sorted(wanted - set(CASE_SUITES)):
        raise BadInput(f"unknown suite '{unknown[0]}'; choose from {', '.join(CASE_SUITES)}")
    cases = [*cases, *(generated_case(name) for name in sorted(named) if _GENERATED.fullmatch(name))]
    if unknown := sorted(named - {case.name for case in cases}):
        raise BadInput(f"unknown case '{unknown[0]}'; choose from {', '.join(case.name for case in cases)}")
    chosen = [case for case in cases if case.name in named or wanted & set(case.suites)]
    for case in chosen:
        if case.name in named and not any(map(case.applies_to, targets)):
            raise BadInput(f"the case '{case.name}' is only for {', '.join(case.only)}")
    return [Cell(target, case) for target in targets for case in chosen if case.applies_to(target)]


def generated_case(name: str) -> Case:
    return Case(name, ("generated",), Path(__file__).with_name("generated.py"))


def _read_cases(file: Path) -> list[Case]:
    try:
        tree = ast.parse(read_bytes(file), file)
    except (SyntaxError, ValueError) as error:
        line, message = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
        raise BadInput(f"{file}:{line}: not Python in UTF-8: {message}") from None
    cases = [
        _describe(function, mark, file)
        for function in tree.body
        if isinstance(function, ast.FunctionDef)
        for mark in function.decorator_list
        if re.match(r"(\w+\.)*case\b(?!\.)", ast.unparse(mark))
    ]
    if not cases:
        raise BadInput(f"{file}: no function is marked with @case()")
    return cases


def _describe(function: ast.FunctionDef, mark: ast.expr, file: Path) -> Case:
    where = f"{file}:{mark.lineno}"
    if not isinstance(mark, ast.Call):
        raise BadInput(f"{where}: write @case() with its parentheses")
    try:
        suites = [ast.literal_eval(argument) for argument in mark.args] or ["operators"]
        keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in mark.keywords}
    except ValueError:
        raise BadInput(f"{where}: the arguments of @case must be literals") from None
    only = keywords.pop("only", ())
    if keywords or not isinstance(only, list | tuple) or any(suite not in SUITES for suite in suites):
        raise BadInput(f"{where}: @case takes suites ({', '.join(SUITES)}) and only=[TARGET, ...]")
    if not re.fullmatch(NAME_PATTERN, function.name):
        raise BadInput(f"{where}: a case's name must match {NAME_PATTERN}")
    try:
        select_targets(map(str, only))
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None
    if "smoke" in suites:
        suites.append("operators")  # The matrix has no smoke jobs when it has operator jobs.
    description = (ast.get_docstring(function) or "").partition("\n")[0]
    return Case(function.name, tuple(s for s in SUITES if s in suites), file, description, tuple(only))

"""A repository's workflows: the files on its default branch, and those that a story names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from bot.sim.state.base import ApiError, Json, atomic, found

if TYPE_CHECKING:
    from bot.sim.state.repository import Repository

_FOLDER = ".github/workflows"
_MAX_INPUTS = 25
_INPUT = re.compile(r"\$\{\{\s*inputs\.([\w-]+)\s*\}\}")


@dataclass(eq=False)
class Workflow:
    id: int
    name: str
    path: str
    inputs: Json | None = None
    """The inputs of `workflow_dispatch`; None without that trigger."""
    run_name: str | None = None
    runs_so_far: int = 0
    triggers: Json = field(default_factory=dict)

    def title(self, inputs: Json, sha: str = "") -> str:
        """A run's name. Of `run-name`'s expressions, only `inputs.NAME` and `github.sha` are understood."""
        template = (self.run_name or self.name).replace("${{ github.sha }}", sha)
        return _INPUT.sub(lambda match: str(inputs.get(match[1], "")), template).strip()

    def next_run_number(self) -> int:
        self.runs_so_far += 1
        return self.runs_so_far

    def check_dispatch(self, given: Json) -> None:
        if self.inputs is None:
            raise ApiError(422, "Workflow does not have 'workflow_dispatch' trigger")
        if len(given) > _MAX_INPUTS:
            raise ApiError(
                422, f"No more than {_MAX_INPUTS} properties are allowed; {len(given)} were supplied."
            )
        if unexpected := sorted(given.keys() - self.inputs.keys()):
            raise ApiError(422, f"Unexpected inputs provided: {unexpected}")
        for name, rules in self.inputs.items():
            if name not in given and rules.get("required") and "default" not in rules:
                raise ApiError(422, f"Required input '{name}' not provided")
            if name in given and given[name] not in rules.get("options", [given[name]]):
                raise ApiError(422, f"Provided value for input '{name}' not in the list of allowed values")


class Workflows:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._by_path: dict[str, Workflow] = {}
        self._read_blobs: dict[str, str] = {}
        self.approval_adds_attempt = False
        """As on GitHub, approving a held run starts attempt 2, and attempt 1 stays `action_required`."""

    @atomic
    def all(self) -> list[Workflow]:
        objects = self._repository.objects
        folder = objects.entry(self._repository.sha(), _FOLDER)
        for file in objects.children(folder) if folder else []:
            if file.path.endswith((".yml", ".yaml")) and self._read_blobs.get(file.path) != file.sha:
                self._read_blobs[file.path] = file.sha
                self._read(file.path, objects.blob(file.sha))
        return list(self._by_path.values())

    @atomic
    def add(self, name: str, *, file: str | None = None, inputs: Iterable[str] | None = None) -> Workflow:
        """The workflow of that name, made up if there is none. With `inputs` it can be dispatched."""
        workflow = next((workflow for workflow in self.all() if workflow.name == name), None)
        workflow = workflow or self._at(
            f"{_FOLDER}/{file or re.sub(r'[^a-z0-9]+', '-', name.lower()) + '.yml'}"
        )
        workflow.name = name
        if inputs is not None:
            workflow.inputs = {key: {} for key in inputs}
        return workflow

    def get(self, id_or_file: str) -> Workflow:
        matches = (w for w in self.all() if id_or_file in (str(w.id), w.path.rpartition("/")[2], w.path))
        return found(next(matches, None))

    def _at(self, path: str) -> Workflow:
        return self._by_path.setdefault(path, Workflow(self._repository.github.next_id(), path, path))

    def _read(self, path: str, content: bytes) -> None:
        workflow = self._at(path)
        try:
            document = YAML(typ="safe").load(content)
        except YAMLError:
            return
        if not isinstance(document, dict):
            return
        workflow.name, workflow.run_name = document.get("name", path), document.get("run-name")
        triggers = document.get("on") or {}
        if not isinstance(triggers, dict):
            triggers = dict.fromkeys([triggers] if isinstance(triggers, str) else triggers)
        workflow.triggers, workflow.inputs = triggers, None
        if "workflow_dispatch" in triggers:
            inputs = (triggers["workflow_dispatch"] or {}).get("inputs") or {}
            workflow.inputs = {name: rules or {} for name, rules in inputs.items()}

"""What the default branch's workflow files say, read when first needed."""

from bot.config.reading import ConfigFile
from bot.config.triggers import WorkflowFile, parse_workflow
from bot.tasks.context import Context


def workflow_file(ctx: Context, path: str) -> WorkflowFile | None:
    """None if there is no such file, as for a workflow that GitHub itself provides."""
    return ctx.file(ConfigFile(path, parse_workflow)) if path.startswith(".github/workflows/") else None

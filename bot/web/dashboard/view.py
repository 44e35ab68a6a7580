"""The base of every page's data."""

from pydantic import BaseModel, ConfigDict


class View(BaseModel):
    """Views are the JSON interface, so they name their own fields rather than expose the bot's models."""

    model_config = ConfigDict(frozen=True, from_attributes=True, use_attribute_docstrings=True)

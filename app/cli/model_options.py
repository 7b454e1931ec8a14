"""Gives a command one option for each field of the pydantic model that the pages and the API use."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any, get_origin

import click


class ModelCommand(click.Command):
    """`model` is a dotted name, imported on first use. `flags` maps a field to its option name, or None to omit it."""

    def __init__(self, *arguments: Any, model: str, flags: Mapping[str, str | None], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._model, self._flags = model, flags

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        taken = {parameter.name for parameter in self.params}
        for name, field in resolve_name(self._model).model_fields.items():
            if name not in taken and (flag := self._flags.get(name, name.replace("_", "-"))):
                multiple = get_origin(field.annotation) is list
                default = field.default or (() if multiple else None)
                details = {"type": str, "multiple": multiple, "default": default, "help": field.description}
                self.params.append(click.Option([f"--{flag}", name], **details))
        return super().get_params(ctx)


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, ())}

"""Write docs/settings.md from the methods' settings models."""

from pathlib import Path

from cellwright.core.settings import Settings
from cellwright.methods import NAMES, method_named

PAGE = Path(__file__).parent.parent / "docs/settings.md"
INTRODUCTION = """\
# Settings

<!-- Written by scripts/write_settings_reference.py; edit the settings models instead. -->

Give a setting as `--set NAME=VALUE`, as a keyword in Python, or in the widget. `auto` restores
its default. Changing one marked *refits* teaches the recipe again from its examples.

A length carries its unit: `8um`, or `30px` for pixels of the XY plane. One in µm carries over
between magnifications, and is refused on an image without a pixel size.
"""
HEADER = "| Name | In the widget | Default | Meaning |\n|---|---|---|---|\n"


def row(model, name):
    field, role, limits = model.model_fields[name], model.role(name), model.limits(name)
    default = role.unset if field.default is None else f"`{field.default}`"
    notes = [field.description]
    if role.choices:
        notes.append(f"One of {', '.join(f'`{value}`' for value in role.choices)}.")
    if limits:
        notes.append(f"From {limits[0]:g} to {limits[1]:g}.")
    if role.taught:
        notes.append("*Refits.*")
    return f"| `{name}` | {field.title} | {default} | {' '.join(notes)} |\n"


def page():
    text = f"{INTRODUCTION}\n## All methods\n\n{HEADER}"
    text += "".join(row(Settings, setting) for setting in Settings.model_fields)
    for name in NAMES:
        model = method_named(name).settings_type
        own = (setting for setting in model.model_fields if setting not in Settings.model_fields)
        text += f"\n## `{name}`\n\n{HEADER}" + "".join(row(model, setting) for setting in own)
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

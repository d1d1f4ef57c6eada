"""The one place that sets up HTML templates, so that users' text stays text in every page."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import jinja2


def load_page(path: Path, **filters: Callable[..., Any]) -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= filters
    return environment.from_string(path.read_text(encoding="utf-8"))

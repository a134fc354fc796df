"""The Jinja environment, in which everything is escaped, and how a chart enters a page."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from kmeld.charts.spec import Spec

_environment = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render(template: str, /, **values: Any) -> Markup:
    """Fill a template, which can also call `chart` to show a chart."""
    return Markup(_environment.get_template(template).render(chart=chart_element, **values))


def chart_element(spec: Spec, label: str) -> Markup:
    """The element that static/chart.js draws. `label` is for those who cannot see it."""
    return render("chart.html", spec=spec, label=label)

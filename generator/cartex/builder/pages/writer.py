"""Fill the shell with a template."""

from urllib.parse import quote, urlsplit

from markupsafe import Markup, escape

from cartex.builder.output import Output
from cartex.builder.pages.shell import shell_at
from cartex.builder.pages.templates import environment
from cartex.registry.layout import Config
from cartex.registry.survey import Survey

NOT_FOUND = "404.html"


class Stamper:
    def __init__(self, survey: Survey, config: Config, output: Output) -> None:
        self.survey, self.config, self.output = survey, config, output
        self.base = (config.url or "").rstrip("/") + "/" * bool(config.url)

    def render(self, template: str, /, **values: object) -> str:
        known = {"config": self.config, "survey": self.survey, "base": self.base}
        return environment().get_template(template).render(known | values)

    def page(
        self, path: str, layout: str, title: str, summary: str = "", /, **values: object
    ) -> None:
        root = "../" * path.count("/") or "./"
        if path == NOT_FOUND:  # It is served at any depth.
            root = urlsplit(self.base).path or "/"
        head = self.render(
            "head.html",
            root=root,
            title=title,
            summary=summary or self.config.description,
            address=self.base and self.base + quote(path),
        )
        main = self.render(layout, root=root, title=title, **values)
        self.output.write(
            path,
            shell_at(root).fill(
                site=escape(self.config.name), head=Markup(head), main=Markup(main)
            ),
        )

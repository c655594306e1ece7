"""Render one page of an Exchange's site, and write it into the build's staging folder.

A page is a Jinja2 template's output inside the page shell, which has the header and the footer.
"""

from urllib.parse import quote, urlsplit

from markupsafe import Markup, escape

from cartex.builder.output import OutputWriter
from cartex.builder.pages.shell import shell_at
from cartex.builder.pages.templates import environment
from cartex.registry.layout import Config
from cartex.registry.survey import Survey

NOT_FOUND = "404.html"


class PageWriter:
    """Renders templates for one Exchange, and writes pages through `output`."""

    def __init__(self, survey: Survey, config: Config, output: OutputWriter) -> None:
        self.survey, self.config, self.output = survey, config, output
        self.base_url = f"{config.url.rstrip('/')}/" if config.url else ""
        """The Exchange's public address with a final slash, or "" if the operator gave none."""

    def render(self, template: str, /, **values: object) -> str:
        """Return the template's output. It can use `values`, `config`, `survey` and `base`."""
        common = {"config": self.config, "survey": self.survey, "base": self.base_url}
        return environment().get_template(template).render(common | values)

    def write_page(
        self, path: str, template: str, title: str, summary: str = "", /, **values: object
    ) -> None:
        """Write the page that `render_page` returns to `path`."""
        self.output.write(path, self.render_page(path, template, title, summary, **values))

    def render_page(
        self, path: str, template: str, title: str, summary: str = "", /, **values: object
    ) -> bytes:
        """Return the whole HTML page for `path`. The template is also given `title` and `root`.

        `root` is the link from the page to the site's top folder. `summary` describes the page to
        search engines and link previews.
        """
        root = "../" * path.count("/") or "./"
        if path == NOT_FOUND:  # A host serves this page at any depth, so its links are absolute.
            root = urlsplit(self.base_url).path or "/"
        head = self.render(
            "head.html",
            root=root,
            title=title,
            summary=summary or self.config.description,
            address=self.base_url + quote(path) if self.base_url else "",
        )
        main = self.render(template, root=root, title=title, **values)
        return shell_at(root).fill(
            site=escape(self.config.name), head=Markup(head), main=Markup(main)
        )

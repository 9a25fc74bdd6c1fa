"""Stop a browser from starting a line with the comma or full stop that follows a formula."""

from docutils import nodes
from sphinx.application import Sphinx


def bind(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    if app.builder.format != "html":
        return
    for formula in list(doctree.findall(nodes.math)):
        parent, after = formula.parent, formula.next_node(descend=False, siblings=True)
        if isinstance(after, nodes.Text) and after.startswith(tuple(",.;:)?")):
            start = parent.index(formula)
            bound = nodes.inline("", "", formula, nodes.Text(after[0]), classes=["no-break"])
            parent[start : start + 2] = [bound, nodes.Text(after[1:])]


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", bind)

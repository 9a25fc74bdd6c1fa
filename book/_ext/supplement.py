"""What the PDF needs and the site does not."""

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform

LONG_TABLE = 30  # rows; above this Sphinx uses longtable, which has no columns that wrap


class Supplement(SphinxPostTransform):
    default_priority = 100
    formats = ("latex",)

    def run(self) -> None:
        self.drop_folded_code()
        self.align_columns()
        self.mend_headings()
        self.box_admonitions()

    def drop_folded_code(self) -> None:
        for cell in list(self.document.findall(nodes.container)):
            if cell.get("hide_mode") == "input":
                del cell[0]

    def align_columns(self) -> None:
        for table in list(self.document.findall(nodes.table)):
            rows = [row.children for row in table.findall(nodes.row)]
            if len(rows) <= LONG_TABLE:
                spec = "".join(map(column_type, zip(*rows, strict=True)))
                table.parent.insert(table.parent.index(table), addnodes.tabular_col_spec(spec=spec))

    def mend_headings(self) -> None:
        # Sphinx drops the landing page's title, and gives the bibliography a second one.
        landing = self.document.next_node(nodes.section)
        landing.insert(1, latex(r"\chapter{Overview}"))
        for section in self.document.findall(nodes.section):
            if "bibliography" in section["ids"]:
                section.replace_self([nodes.target(ids=section["ids"]), *section[1:]])

    def box_admonitions(self) -> None:
        # Sphinx's own boxes can run off the page when they hold a table. See supplement.sty.
        for box in list(self.document.findall(nodes.admonition)):
            title, *body = box.children
            kind = "verdictbox" if "verdict" in box["classes"] else "textbox"
            begin = nodes.paragraph("", "", latex(rf"\begin{{{kind}}}{{"), *title, latex("}"))
            box.parent.replace(box, [begin, *body, latex(rf"\end{{{kind}}}")])


def column_type(cells: tuple[nodes.entry, ...]) -> str:
    """A column's alignment, as a capital if its text is long enough to need wrapping."""
    lengths = [len(cell.astext()) for cell in cells]
    if "text-right" in cells[0]["classes"]:  # numbers: only the heading can be long
        return "R" if lengths[0] > 12 else "r"
    return "L" if max(lengths) > 28 else "l"


def latex(code: str) -> nodes.raw:
    return nodes.raw("", code, format="latex")


def setup(app: Sphinx) -> None:
    app.add_post_transform(Supplement)

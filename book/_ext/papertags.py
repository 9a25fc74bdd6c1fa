r"""Make \tag{11} on a labelled equation its number, also in {eq} references."""

import re
from collections.abc import Iterator

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

TAG = re.compile(r"\\tag\{([^}]*)\}")


def tagged(doctree: nodes.document) -> Iterator[tuple[nodes.math_block, re.Match[str]]]:
    for node in doctree.findall(nodes.math_block):
        if node.get("label") and (tag := TAG.search(node.astext())):
            yield node, tag


def collect(app: Sphinx, doctree: nodes.document) -> None:
    app.env.metadata[app.env.docname]["paper_tags"] = {
        nodes.make_id(f"equation-{node['label']}"): tag[1] for node, tag in tagged(doctree)
    }


def renumber(app: Sphinx, env: BuildEnvironment) -> list[str]:
    for docname, metadata in env.metadata.items():
        for anchor, tag in metadata.get("paper_tags", {}).items():
            env.toc_fignumbers[docname]["displaymath"][anchor] = (tag,)
    return []


def rewrite(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    for node, tag in tagged(doctree):
        tex = TAG.sub("", node.astext()).strip()
        if app.builder.format == "latex":  # \tag is illegal inside split
            label = f"equation:{node['docname']}:{node['label']}"
            tex = (
                rf"\begin{{equation}}\begin{{split}}{tex}\end{{split}}"
                rf"{tag[0]}\label{{{label}}}\end{{equation}}"
            )
            node["nowrap"], node["label"] = True, None
        node[:] = [nodes.Text(tex)]


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", collect, priority=900)
    app.connect("env-get-updated", renumber, priority=900)
    app.connect("doctree-resolved", rewrite)

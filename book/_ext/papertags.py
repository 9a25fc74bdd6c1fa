r"""Make \tag{11} on a labelled equation its number, also in {eq} references."""

import re

from docutils import nodes

TAG = re.compile(r"\\tag\{([^}]*)\}")


def collect(app, doctree):
    tags = app.env.metadata[app.env.docname]["paper_tags"] = {}
    for node in doctree.findall(nodes.math_block):
        if node.get("label") and (m := TAG.search(node.astext())):
            tags[nodes.make_id(f"equation-{node['label']}")] = m[1]


def renumber(app, env):
    for doc, meta in env.metadata.items():
        for id_, tag in meta.get("paper_tags", {}).items():
            env.toc_fignumbers[doc]["displaymath"][id_] = (tag,)
    return []


def rewrite(app, doctree, docname):
    for node in doctree.findall(nodes.math_block):
        if node.get("label") and (m := TAG.search(node.astext())):
            tex = TAG.sub("", node.astext()).strip()
            if app.builder.format == "latex":  # \tag is illegal inside split
                label = f"equation:{node['docname']}:{node['label']}"
                tex = (
                    rf"\begin{{equation}}\begin{{split}}{tex}\end{{split}}"
                    rf"{m[0]}\label{{{label}}}\end{{equation}}"
                )
                node["nowrap"], node["label"] = True, None
            node[:] = [nodes.Text(tex)]


def setup(app):
    app.connect("doctree-read", collect, priority=900)
    app.connect("env-get-updated", renumber, priority=900)
    app.connect("doctree-resolved", rewrite)

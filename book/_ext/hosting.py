"""Settings that come from outside _config.yml.

VAREST_EXECUTE=off builds from the stored outputs. VAREST_REPOSITORY, the address of the project
on GitHub, adds Binder and Colab buttons. Binder installs environment.yml. Colab has only the
notebook, so its button opens a copy that installs the package first; the workflow pushes those
copies from _build/colab to the branch `colab`.
"""

import os
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx
from sphinx.config import Config

import varest


def configure(app: Sphinx, config: Config) -> None:
    config.version = config.release = varest.__version__
    config.nb_execution_mode = os.environ.get("VAREST_EXECUTE", config.nb_execution_mode)
    if repository := os.environ.get("VAREST_REPOSITORY"):
        config.html_theme_options |= {
            "repository_url": repository,
            "repository_branch": "main",
            "use_repository_button": True,
            "launch_buttons": {
                "notebook_interface": "jupyterlab",
                "binderhub_url": "https://mybinder.org",
                "colab_url": "https://colab.research.google.com",
            },
        }
        app.connect("html-page-context", point_colab_at_copy, priority=900)
        app.connect("build-finished", write_colab_copies)


def point_colab_at_copy(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object
) -> None:
    for group in context["header_buttons"]:
        for button in group.get("buttons", []):
            if button["text"] == "Colab":
                button["url"] = button["url"].replace("/blob/main/", "/blob/colab/")


def write_colab_copies(app: Sphinx, error: Exception | None) -> None:
    repository = app.config.html_theme_options["repository_url"]
    install = f'%pip install --quiet "varest[chapters] @ git+{repository}"'
    folder = Path(app.outdir).parent / "colab" / "book"
    folder.mkdir(parents=True, exist_ok=True)
    for path in Path(app.srcdir).glob("book/*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        notebook.cells.insert(0, nbformat.v4.new_code_cell(install))
        nbformat.write(notebook, folder / path.name)


def setup(app: Sphinx) -> None:
    app.connect("config-inited", configure, priority=100)

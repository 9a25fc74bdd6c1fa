"""Execute notebooks and store their outputs: python book/refresh.py NOTEBOOK..."""

import base64
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    # Without timings, and with prints merged, an unchanged notebook is rewritten byte for byte.
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    client.execute(cwd=path.parent)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    nbformat.write(notebook, path)
    if path.stem == "index":  # README.md shows the landing page's picture
        bundles = (
            out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])
        )
        (picture,) = (bundle["image/png"] for bundle in bundles if "image/png" in bundle)
        path.with_suffix(".png").write_bytes(base64.b64decode(picture))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, flush=True)
        refresh(Path(name))

title: Estimating the noise without fitting the signal
author: The varest developers
copyright: "2027"
only_build_toc_files: true
bibtex_bibfiles: [book/references.bib]

execute:
  execute_notebooks: force
  timeout: 600
  stderr_output: warn

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false  # true needs 1.4 GB of fonts
  latex_documents:
    targetname: varest.tex

sphinx:
  recursive_update: true
  extra_extensions:
    - sphinx-mathjax-offline
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
  local_extensions:
    papertags: book/_ext
    outputs: book/_ext
  config:
    include_patterns: ["book/**"]  # or Sphinx reads .venv
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    nb_render_markdown_format: myst  # tables and verdicts are Markdown with maths
    nb_merge_streams: true
    numfig_secnum_depth: 0
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_theme_options:
      navbar_persistent: []  # or there are two search bars, and the phone menu is dead

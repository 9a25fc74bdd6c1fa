name: Test and publish

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency: ${{ github.workflow }}-${{ github.ref }}

jobs:
  build:
    runs-on: ubuntu-24.04  # comes with make and Chromium
    env:
      VAREST_REPOSITORY: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: bash .ci/run
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html
      - uses: actions/upload-artifact@v4
        with:
          name: colab
          path: _build/colab

  # In the repository's settings, set the source of Pages to "GitHub Actions".
  pages:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4

  # Colab opens one file from a branch, so it gets copies that begin by installing the package.
  colab:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: git switch --orphan colab
      - uses: actions/download-artifact@v4
        with:
          name: colab
      - run: |
          git add book
          git -c user.name=github-actions -c user.email= commit -m "Notebooks for Colab at $GITHUB_SHA"
          git push --force origin colab

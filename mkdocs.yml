site_name: Cartex
docs_dir: site/docs
site_dir: build/manual

# No plugin and no hook, so that Zensical can take this file over when Material's life ends.
plugins: []

theme:
  name: material
  custom_dir: site/theme
  font: false
  features: [content.code.copy, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: { icon: material/weather-night, name: Switch to dark }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: material/weather-sunny, name: Switch to light }

markdown_extensions:
  - admonition
  - tables
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  anchors: warn
  omitted_files: warn
not_in_nav: |
  /_/

nav:
  - Overview: index.md
  - Guides:
      - guides/verify.md
      - guides/install.md
      - guides/policy.md
      - guides/adopt.md
      - guides/incident.md
      - guides/publish.md
      - guides/capsules.md
      - guides/plans.md
      - guides/run-plans.md
      - guides/search.md
      - guides/mcp.md
      - guides/agents.md
      - guides/levels.md
      - guides/memory.md
      - guides/exchange.md
      - guides/upstreams.md
      - guides/ci.md
      - guides/air-gap.md
  - Reference:
      - reference/commands.md
      - reference/trust.md
      - reference/threat-model.md
      - reference/plan-semantics.md
      - reference/facts.md
      - reference/secret-scan.md
      - reference/hosts.md
      - reference/site.md
      - reference/static-hosts.md
      - reference/oci.md
      - reference/formats.md
      - reference/conformance.md
      - reference/library.md
      - reference/javascript.md
      - reference/findings.md
      - reference/glossary.md
      - reference/architecture.md
      - reference/performance.md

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
  - reference/comparison.md
  - For developers:
      - guides/install.md
      - guides/verify.md
      - guides/search.md
      - reference/hosts.md
      - reference/installs.md
  - For publishers:
      - guides/publish.md
      - reference/secret-scan.md
      - guides/levels.md
  - For operators:
      - guides/exchange.md
      - guides/upstreams.md
      - guides/ci.md
      - guides/air-gap.md
      - reference/site.md
      - reference/static-hosts.md
      - reference/oci.md
  - For security leads:
      - guides/policy.md
      - guides/adopt.md
      - guides/incident.md
      - reference/facts.md
      - reference/trust.md
      - reference/threat-model.md
  - For agents and hosts:
      - guides/mcp.md
      - guides/memory.md
      - guides/capsules.md
      - guides/plans.md
      - guides/run-plans.md
      - reference/plan-semantics.md
      - guides/agents.md
      - reference/library.md
      - reference/javascript.md
  - Reference:
      - reference/commands.md
      - reference/findings.md
      - reference/glossary.md
      - reference/formats.md
      - reference/conformance.md
      - reference/architecture.md
      - reference/performance.md

site_name: teamcoach
site_description: PettingZoo environments, agents and a learned coach for research on teamwork
use_directory_urls: false  # So that the built manual opens from a folder, with no server.
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
exclude_docs: "*.py"
not_in_nav: /source/
validation:
  anchors: warn
  omitted_files: warn
hooks: [docs/hooks.py]
markdown_extensions:
  - toc: { permalink: true }
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: google
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            filters: ["!^_"]
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false
nav:
  - Try it: index.md
  - Guides:
      - The coach: coach.md
      - Large teams: scale.md
      - Coach your policy: training.md
      - Any partner: partners.md
      - Run a study: studies.md
      - Your own layout or task: custom.md
      - Your own env or data: outside.md
  - Tasks:
      - Environments: environments.md
      - tasks/movers.md
      - tasks/cleanup.md
      - tasks/flood.md
      - tasks/blackout.md
      - tasks/yard.md
      - tasks/triage.md
      - tasks/legibility.md
  - Results:
      - benchmarks.md
      - baselines.md
      - leaderboard.md
      - claims.md
  - Reference:
      - formats.md
      - architecture.md
      - sources.md
      - teamenvs: api/teamenvs.md
      - agents: api/agents.md
      - coach: api/coach.md

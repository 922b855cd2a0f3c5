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
      - guides/coach.md
      - guides/policy.md
      - guides/limits.md
      - guides/environments.md
      - guides/ladder.md
      - guides/training.md
      - guides/gymnasium.md
      - guides/partners.md
      - guides/outside.md
      - guides/custom.md
      - guides/extending.md
      - guides/leaderboard.md
      - studies.md
  - Tasks:
      - tasks/movers.md
      - tasks/cleanup.md
      - tasks/flood.md
      - tasks/blackout.md
      - tasks/towns.md
      - tasks/yard.md
      - tasks/kitchen.md
      - tasks/triage.md
      - tasks/legibility.md
  - Methods:
      - methods/learners.md
      - methods/advice.md
      - methods/scripted.md
  - Results:
      - results/leaderboard.md
      - results/actions.md
      - results/limits.md
      - results/large_teams.md
      - results/partners.md
      - results/kitchen.md
      - results/outside.md
      - results/ladder.md
      - results/baselines.md
      - results/speed.md
      - results/tic.md
      - results/triage.md
      - results/legibility.md
  - Reference:
      - commands.md
      - glossary.md
      - formats.md
      - architecture.md
      - sources.md
      - changelog.md
      - teamenvs: api/teamenvs.md
      - agents: api/agents.md
      - coach: api/coach.md

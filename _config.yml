# `ehr-ensembles build` copies this file and book/ to a private folder, and renders there.
title: Ensembles for sparse health records
author: the ehr-ensembles developers
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [generated]

execute:
  execute_notebooks: "off" # papermill has done it

bibtex_bibfiles: [references.bib]

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

sphinx:
  extra_extensions: [sphinx-mathjax-offline]
  config:
    bibtex_reference_style: author_year
    myst_heading_anchors: 3
    html_title: Ensembles for sparse health records
    html_theme_options:
      home_page_in_toc: true
      use_fullscreen_button: false

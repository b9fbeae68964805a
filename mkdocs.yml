site_name: Cellwright
site_dir: build/manual
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Which method?: index.md
  - Tutorials:
      - tutorials/stain.md
      - tutorials/membrane.md
      - tutorials/flim.md
      - tutorials/fish.md
      - tutorials/coloc.md
      - tutorials/study.md
  - Guides: [stain.md, membrane.md, flim.md, fish.md, coloc.md, studies.md, sweeps.md]
  - Reference: [settings.md, columns.md, files.md, commands.md, python.md]
  - How it works:
      - stain-method.md
      - membrane-method.md
      - flim-method.md
      - fish-method.md
      - coloc-method.md
      - figures.md
      - architecture.md

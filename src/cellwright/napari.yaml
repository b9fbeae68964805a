name: napari-cellwright
display_name: Cellwright
visibility: public
categories: [Annotation, IO, Measurement, Segmentation]
contributions:
  commands:
    - id: napari-cellwright.stain
      title: Stain per cell
      python_name: cellwright.widgets.stain:StainWidget
    - id: napari-cellwright.membrane
      title: Cells from membranes
      python_name: cellwright.widgets.membrane:MembraneWidget
    - id: napari-cellwright.flim
      title: Regions by lifetime
      python_name: cellwright.widgets.flim:FlimWidget
    - id: napari-cellwright.fish
      title: Spots in nuclei
      python_name: cellwright.widgets.fish:FishWidget
    - id: napari-cellwright.genes
      title: Open the FISH sample
      python_name: cellwright.widgets.samples:genes
    - id: napari-cellwright.section
      title: Open the FISH section sample
      python_name: cellwright.widgets.samples:section
    - id: napari-cellwright.coloc
      title: Cells by marker
      python_name: cellwright.widgets.coloc:ColocWidget
    - id: napari-cellwright.neurons
      title: Open the neurons sample
      python_name: cellwright.widgets.samples:neurons
    - id: napari-cellwright.review
      title: Review a folder
      python_name: cellwright.widgets.review:ReviewWidget
    - id: napari-cellwright.compare
      title: Compare groups
      python_name: cellwright.widgets.compare:CompareWidget
    - id: napari-cellwright.read
      title: Open a microscope's own file
      python_name: cellwright.widgets.reader:get_reader
    - id: napari-cellwright.fret
      title: Open the FLIM sample
      python_name: cellwright.widgets.samples:fret
    - id: napari-cellwright.embryo
      title: Open the embryo sample
      python_name: cellwright.widgets.samples:embryo
    - id: napari-cellwright.epithelium
      title: Open the epithelium sample
      python_name: cellwright.widgets.samples:epithelium
    - id: napari-cellwright.ki67
      title: Open the Ki-67 sample
      python_name: cellwright.widgets.samples:ki67
    - id: napari-cellwright.oil_red_o
      title: Open the Oil Red O sample
      python_name: cellwright.widgets.samples:oil_red_o
  widgets:
    - command: napari-cellwright.stain
      display_name: Stain per cell
    - command: napari-cellwright.membrane
      display_name: Cells from membranes
    - command: napari-cellwright.flim
      display_name: Regions by lifetime
    - command: napari-cellwright.fish
      display_name: Spots in nuclei
    - command: napari-cellwright.coloc
      display_name: Cells by marker
    - command: napari-cellwright.review
      display_name: Review a folder
    - command: napari-cellwright.compare
      display_name: Compare groups
  readers:
    - command: napari-cellwright.read
      filename_patterns:
        ["*.czi", "*.nd2", "*.lif", "*.dv", "*.svs", "*.ndpi", "*.ptu", "*.sdt", "*.ref", "*.r64", "*.asc", "*.json"]
  sample_data:
    - command: napari-cellwright.ki67
      key: ki67
      display_name: Ki-67 in a tumour (simulated)
    - command: napari-cellwright.oil_red_o
      key: oil_red_o
      display_name: Oil Red O in cultured cells (simulated)
    - command: napari-cellwright.embryo
      key: embryo
      display_name: Membranes of an embryo, 3D (simulated)
    - command: napari-cellwright.epithelium
      key: epithelium
      display_name: Junctions of an epithelium (simulated)
    - command: napari-cellwright.fret
      key: fret
      display_name: FLIM of cells with three lifetimes (simulated)
    - command: napari-cellwright.genes
      key: genes
      display_name: Two genes in cultured cells (simulated)
    - command: napari-cellwright.section
      key: section
      display_name: Two genes in a thin section, 3D (simulated)
    - command: napari-cellwright.neurons
      key: neurons
      display_name: Neurons with three markers (simulated)
  menus:
    napari/layers/segment:
      - command: napari-cellwright.stain
      - command: napari-cellwright.membrane
      - command: napari-cellwright.flim
      - command: napari-cellwright.fish
      - command: napari-cellwright.coloc
    napari/layers/measure:
      - command: napari-cellwright.stain
      - command: napari-cellwright.membrane
      - command: napari-cellwright.flim
      - command: napari-cellwright.fish
      - command: napari-cellwright.coloc

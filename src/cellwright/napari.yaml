name: napari-cellwright
display_name: Cellwright
categories: [Annotation, Measurement, Segmentation]
contributions:
  commands:
    - id: napari-cellwright.stain
      title: Stain per cell
      python_name: cellwright.widgets.stain:StainWidget
    - id: napari-cellwright.ki67
      title: Open the Ki-67 sample
      python_name: cellwright.widgets.samples:ki67
    - id: napari-cellwright.oil_red_o
      title: Open the Oil Red O sample
      python_name: cellwright.widgets.samples:oil_red_o
  widgets:
    - command: napari-cellwright.stain
      display_name: Stain per cell
  sample_data:
    - command: napari-cellwright.ki67
      key: ki67
      display_name: Ki-67 in a tumour (simulated)
    - command: napari-cellwright.oil_red_o
      key: oil_red_o
      display_name: Oil Red O in cultured cells (simulated)
  menus:
    napari/layers/segment:
      - command: napari-cellwright.stain
    napari/layers/measure:
      - command: napari-cellwright.stain

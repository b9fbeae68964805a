"""Files: images, annotations, tables, recipes and output folders."""

"""Arrays in, arrays out: no files, no Qt, no napari, no settings objects."""

"""Fluorescent nuclei by a shipped network: `fish` outlines them, and `coloc` takes their size."""

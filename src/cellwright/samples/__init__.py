"""Seeded synthetic specimens with their ground truth."""

from cellwright.samples.specimen import Specimen
from cellwright.samples.stain import ki67, oil_red_o

DEMOS = {"stain": ki67}
"""The specimen with which each method is shown."""

__all__ = ["DEMOS", "Specimen", "ki67", "oil_red_o"]

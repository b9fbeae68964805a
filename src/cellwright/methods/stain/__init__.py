"""How much stain does each cell hold? Which nuclei are positive? (Chang et al., 2009)."""

from cellwright.methods.stain.method import Stain

METHOD = Stain()

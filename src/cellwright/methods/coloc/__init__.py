"""Which cells are positive in all these channels? (Dou et al., 2021)."""

from cellwright.methods.coloc.method import Coloc

METHOD = Coloc()

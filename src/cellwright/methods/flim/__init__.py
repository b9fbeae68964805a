"""Which regions share a fluorescence lifetime? (Hu et al., 2014)."""

from cellwright.methods.flim.method import Flim

METHOD = Flim()

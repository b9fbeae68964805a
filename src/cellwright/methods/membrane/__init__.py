"""Where is each cell of this volume? (Delibaltov et al., 2011)."""

from cellwright.methods.membrane.method import Membrane

METHOD = Membrane()

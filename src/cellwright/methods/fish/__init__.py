"""Where in the nucleus does this gene sit? (Nandy et al., 2009)."""

from cellwright.methods.fish.method import Fish

METHOD = Fish()

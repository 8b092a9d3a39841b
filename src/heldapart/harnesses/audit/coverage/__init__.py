"""Whether derived documents kept all of their source."""

"""Versioned prompt files and the context packer."""

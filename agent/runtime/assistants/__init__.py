"""Assistants: instructions, files, tools and prepared questions in a directory or a zip."""

"""Tool discovery, description, approval and execution."""

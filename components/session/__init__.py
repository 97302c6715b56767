"""What one browser session holds: its workspace, identity and API keys."""

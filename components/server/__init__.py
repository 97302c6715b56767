"""Server startup, mode and access control. See docs/hosting.md and docs/security.md."""

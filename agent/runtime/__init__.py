"""Runs in the background: chats, the runner, quotas, visitors, import and export."""

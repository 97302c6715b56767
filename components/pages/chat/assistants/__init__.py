"""The dialogs that manage assistants."""

"""E-mail and Slack messages, with at-most-once delivery."""

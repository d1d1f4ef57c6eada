"""A running door: actions on a decision, the HTTP API and the web console."""

"""A model behind a server is asked over HTTP, and its answers are kept on disk."""

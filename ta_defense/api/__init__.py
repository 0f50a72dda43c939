"""One function for each command. They wire the lower layers together."""

format_version: 1
description: A guard that reads a long text in pieces. For a filter, set windows.flagged
guards:
  windows: {}

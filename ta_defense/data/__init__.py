"""Named datasets and users' files, read into one `Example` type."""

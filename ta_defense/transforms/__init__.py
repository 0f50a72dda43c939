"""Our own versions of TextFlint's transformations, with labels that hold."""

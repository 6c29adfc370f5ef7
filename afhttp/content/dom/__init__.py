"""A browser's DOM snapshot, as a tree, a layout and an outline."""

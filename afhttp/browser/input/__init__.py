"""Elements, their refs, and the mouse and keyboard that act on them."""

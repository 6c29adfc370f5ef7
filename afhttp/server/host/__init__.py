"""`afhttp host`: a browser served over HTTP and CDP."""

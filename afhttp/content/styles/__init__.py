"""Working out what a page's style sheets hide, without a browser."""

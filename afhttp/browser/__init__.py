"""The browser path: finding and launching a browser, its tabs, and knowing when a page is done."""

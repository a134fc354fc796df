"""The live explorer: a local server, and the page that it drives."""

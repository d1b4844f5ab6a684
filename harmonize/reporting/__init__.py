"""HTML pages, plots and the local server."""

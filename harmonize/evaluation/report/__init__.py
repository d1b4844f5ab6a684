"""The tables and the HTML page of a comparison, built from its records."""

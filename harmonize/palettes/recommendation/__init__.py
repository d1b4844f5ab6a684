"""Library mining and catalog ranking: input sources, scoring and reports."""

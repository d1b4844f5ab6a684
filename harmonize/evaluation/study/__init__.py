"""The blind rating study (Wang 2026, section 3.5): server, ratings table and report."""

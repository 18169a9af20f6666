"""Tables and pictures of results. Reads them, and never trains."""

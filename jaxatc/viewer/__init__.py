"""Pictures and pages of what a policy did. Reads results, and never trains."""

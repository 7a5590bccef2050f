"""What `audit init` writes for a project that is new to the tool."""

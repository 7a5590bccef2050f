"""Results, tied to the content that they ran on."""

"""Each rule's theory."""

"""What several commands share: options, printing, and the lazy group."""

"""The secret scan that runs before anything is signed (ACX 7.5)."""

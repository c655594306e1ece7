"""What a reviewer needs to know about an artifact beyond its signature."""

"""What lets a build reuse the work of the previous build."""

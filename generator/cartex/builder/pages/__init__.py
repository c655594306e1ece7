"""The HTML pages and feeds of an Exchange's site."""

"""What is said about tables and sources: listings, profiles and relationships."""

"""What a core needs to sit on a bus."""

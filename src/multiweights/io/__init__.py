"""Files: tables, arrays, game and LP formats, and saved state."""

"""What dcmd remembers. Every SQL query is here."""

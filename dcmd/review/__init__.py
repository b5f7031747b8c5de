"""The web page on which a person checks photos and browses albums."""

"""The pages, the JSON API and the team server."""

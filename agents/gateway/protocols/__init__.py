"""Each wire protocol as plain functions of JSON. Nothing here imports an SDK."""

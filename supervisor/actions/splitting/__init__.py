"""Cutting a result into branches that can be reviewed and merged one by one."""

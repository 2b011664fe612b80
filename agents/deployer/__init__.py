"""The deployer: plain code that uploads, switches, checks health and switches back."""

"""The models as roles get them: routed, metered and within the budget."""

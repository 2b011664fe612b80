"""Small mistakes planted in refactors of real packages, to measure what `oxherd check` stops."""

"""Whether the changed lines ran, seen during a run of the suite that was due anyway."""

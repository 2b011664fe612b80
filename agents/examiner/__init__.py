"""The examiner: it probes what a change does differently, and sorts what its probes show."""

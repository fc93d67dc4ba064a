"""Intervals, held-out comparisons, and the learners that several studies use."""

"""The one-file report. It renders, and computes nothing."""

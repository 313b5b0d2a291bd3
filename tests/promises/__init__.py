"""What a release has stored or offered, which every later one must keep."""

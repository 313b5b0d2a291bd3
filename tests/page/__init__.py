"""The web page, in headless Chromium, against the real binary."""

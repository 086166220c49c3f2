"""The wording that several outputs share, so that they say it alike."""

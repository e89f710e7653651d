"""Every call's arguments come through here: all coercion, and all errors about input."""

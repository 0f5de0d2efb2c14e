"""What opens on top of the main screen. These are imported when first shown."""

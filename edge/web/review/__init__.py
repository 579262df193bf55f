"""The player, which shows a video or recording with its results."""

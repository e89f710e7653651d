"""Pictures of results. They are drawn with matplotlib, which is imported on use."""

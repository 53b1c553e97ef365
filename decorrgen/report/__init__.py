"""What the commands leave on disk: the generated folder, tables and plots."""

"""What runs until Ctrl-C: the pages of `lgda ui`, and schedules."""

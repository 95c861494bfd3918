"""Tasks, projects and schedules, from the request to the verdict."""

"""Run a team of AI agents: models decide, code keeps the books."""

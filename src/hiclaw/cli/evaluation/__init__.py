"""`hiclaw eval`: jobs, the throwaway server that does them, and their judging."""

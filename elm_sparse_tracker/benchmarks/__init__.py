"""All that measures the project itself. Only its commands import it."""

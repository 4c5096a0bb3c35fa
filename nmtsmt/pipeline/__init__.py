"""Steps, their cache and executors. Knows nothing of translation."""

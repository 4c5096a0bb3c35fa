"""Recipe schemas, the steps they expand to, and the shipped YAML."""

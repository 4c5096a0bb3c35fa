"""LLMs behind OpenAI-compatible endpoints: prompts, requests, and the cache of answers."""

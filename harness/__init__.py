"""A regression harness for LLM classification prompts."""

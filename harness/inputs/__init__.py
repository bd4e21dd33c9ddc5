"""What the user wrote: experiments, tables, datasets and prompts."""

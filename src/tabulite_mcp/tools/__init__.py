"""Each tool, resource and prompt, defined once, and the pools that send their work to a worker process."""

"""Parts that every design uses: memories, queues, pipelines and arithmetic."""

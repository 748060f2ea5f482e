"""The index's golden model, configuration and words.

To check the model against docs/theory.md, read `control`, then the steps that it calls: `counters`,
`selection`, `acceptance`, `name_writer` and `validation`. `memory` and `column_memory` hold the patterns, and
`model` runs batches. `batch_search`, `batch_store`, `few_queries`, `loops` and `exact_copies` only make it
quicker.
"""

"""The architectures, behind one interface: a `PreTrainedModel` and a fast tokenizer."""

"""From a catalogue entry to a PyTorch network with its weights and its preprocessing."""

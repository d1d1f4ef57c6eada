"""The 96×96 depth CNN: its layers, its shipped weights and its working range."""

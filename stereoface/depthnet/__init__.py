"""The 96×96 depth CNN: its definition, its shipped weights and the gate."""

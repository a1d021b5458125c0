"""The portable bundle: a folder with its own Python, which runs wherever it is unpacked."""

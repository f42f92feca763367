"""The parts of the package that import PyTorch. Each is loaded on first use."""

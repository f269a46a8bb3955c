"""Throng's training loop in PyTorch, as a baseline: every rule is a tensor operation over all dialogues."""

"""On the CPU backend, the losses and gradients of learning from preferences equal PyTorch's."""

import rlhf_comparison

if __name__ == "__main__":
    rlhf_comparison.compare("cpu", "fp32", 1e-5)

"""On a GPU, the losses and gradients of learning from preferences equal PyTorch's in fp32."""

from gpu import skip_without_gpu

if __name__ == "__main__":
    skip_without_gpu()
    import rlhf_comparison

    rlhf_comparison.compare("cuda", "fp32", 1e-5)
    rlhf_comparison.compare("cuda", "bf16", 3e-2)

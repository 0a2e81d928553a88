"""The recorder of host functions that launch Triton kernels."""

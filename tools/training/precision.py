"""Training computes in bfloat16 where the hardware has it. Emulated, it is slower than float32."""

import torch


def fastest_type(device: torch.device) -> torch.dtype:
    is_native = device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if is_native else torch.float32


def fastest_math(device: torch.device) -> torch.autocast:
    # CUDA graphs cannot hold the cache.
    is_on = fastest_type(device) is torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, is_on, cache_enabled=False)

"""The software and hardware that a result came from."""

import os
import platform
from importlib.metadata import version
from typing import Any

_PACKAGES = ("ta-defense", "textattack", "torch", "transformers", "nltk")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def hardware(device: Any) -> str:
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    instructions = torch.backends.cpu.get_cpu_capability()
    return f"{device.type}: {platform.machine()}, {instructions}, {os.cpu_count()} cores"

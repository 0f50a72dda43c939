"""Describe the software and hardware that a result came from."""

import os
import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

_PACKAGES = ("ta-defense", "textattack", "torch", "transformers", "nltk")
_CPU_INFO = Path("/proc/cpuinfo")
# Each look-up reads the package's metadata, and every step of a check asks.
_version = cache(version)


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: _version(name) for name in _PACKAGES}


def hardware(device: Any) -> str:
    """Describe a PyTorch device: a GPU by its name, and anything else by the processor."""
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    instructions = torch.backends.cpu.get_cpu_capability()
    return f"{device.type}: {_processor()}, {instructions}, {os.cpu_count()} cores"


def _processor() -> str:
    """Name the processor with its family and model numbers.

    The name alone is not enough, since a virtual machine gives many generations the same one.
    """
    info = _CPU_INFO.read_text(encoding="utf-8") if _CPU_INFO.is_file() else ""
    found = re.search(r"cpu family\s*: (\d+)\nmodel\s*: (\d+)\nmodel name\s*: (.+)", info)
    return f"{found[3]} (family {found[1]}, model {found[2]})" if found else platform.machine()

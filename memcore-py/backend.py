"""The build backend: maturin, after the programs and the shared library are put in the package."""

import subprocess
from collections.abc import Mapping
from typing import Any

import maturin
from maturin import build_sdist, get_requires_for_build_wheel, prepare_metadata_for_build_wheel

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    subprocess.run(["make", "stage"], check=True)
    return str(maturin.build_wheel(wheel_directory, config_settings, metadata_directory))

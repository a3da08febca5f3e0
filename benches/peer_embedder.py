"""Lets the peers run offline, on Xenova/all-MiniLM-L6-v2: their default model's ONNX export."""

import os
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import harness  # noqa: F401 - it turns telemetry off before any peer is imported
import numpy as np
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2

MODEL = "Xenova/all-MiniLM-L6-v2"
SUPPORT_FILES = [
    "config.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "vocab.txt",
]


def download_once(name: str, destination: Path) -> None:
    if destination.exists():
        return
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    partial = destination.with_name("part")
    urllib.request.urlretrieve(f"{hub}/{MODEL}/resolve/main/{name}", partial)
    partial.rename(destination)


def default_embedder(*, quantised: bool) -> Any:
    """Chroma's own embedding function, which MemPalace uses too, with its files from the hub."""
    graph = "onnx/model_quantized.onnx" if quantised else "onnx/model.onnx"
    ONNXMiniLM_L6_V2.DOWNLOAD_PATH = Path(os.environ["MEMCORE_CACHE"]) / "peers" / Path(graph).stem
    folder = ONNXMiniLM_L6_V2.DOWNLOAD_PATH / "onnx"
    folder.mkdir(parents=True, exist_ok=True)
    for name in SUPPORT_FILES:
        download_once(name, folder / name)
    download_once(graph, folder / "model.onnx")
    return ONNXMiniLM_L6_V2(preferred_providers=["CPUExecutionProvider"])


class CachingEmbedder:
    """The same vectors without padding every text to 256 tokens, and each computed once."""

    def __init__(self) -> None:
        self.embedder = default_embedder(quantised=True)
        self.embedder.tokenizer.no_padding()
        self.cache: dict[str, Any] = {}

    def __call__(self, texts: Sequence[str]) -> Any:
        for text in texts:
            if text not in self.cache:
                self.cache[text] = self.embedder._forward([text])[0]
        return np.array([self.cache[text] for text in texts])

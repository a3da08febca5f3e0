"""The peers, set up to run offline with Xenova/all-MiniLM-L6-v2: the ONNX export of their default model."""

import os
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import harness  # noqa: F401 - it turns telemetry off before any peer is imported
import numpy as np
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2

FILES = [
    "config.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "vocab.txt",
]


def default_embedder(quantised: bool) -> Any:
    """Chroma's own embedding function, which MemPalace uses too, with its files from the hub."""
    graph = "onnx/model_quantized.onnx" if quantised else "onnx/model.onnx"
    ONNXMiniLM_L6_V2.DOWNLOAD_PATH = Path(os.environ["MEMCORE_CACHE"]) / "peers" / Path(graph).stem
    folder = ONNXMiniLM_L6_V2.DOWNLOAD_PATH / "onnx"
    folder.mkdir(parents=True, exist_ok=True)
    for remote, local in [*zip(FILES, FILES, strict=True), (graph, "model.onnx")]:
        if not (folder / local).exists():
            hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
            urllib.request.urlretrieve(
                f"{hub}/Xenova/all-MiniLM-L6-v2/resolve/main/{remote}", folder / "part"
            )
            (folder / "part").rename(folder / local)
    return ONNXMiniLM_L6_V2(preferred_providers=["CPUExecutionProvider"])


class Unpadded:
    """The same vectors without padding every text to 256 tokens, and each computed once."""

    def __init__(self) -> None:
        self.embedder = default_embedder(quantised=True)
        self.embedder.tokenizer.no_padding()
        self.known: dict[str, Any] = {}

    def __call__(self, texts: Sequence[str]) -> Any:
        for text in texts:
            if text not in self.known:
                self.known[text] = self.embedder._forward([text])[0]
        return np.array([self.known[text] for text in texts])

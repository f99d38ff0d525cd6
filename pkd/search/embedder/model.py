"""Texts as vectors, by a sentence model in ONNX form."""

from collections.abc import Iterable
from pathlib import Path

import numpy
import onnxruntime  # type: ignore[import-untyped]
import tokenizers
from numpy.typing import NDArray

from pkd.search.model_folder import TOKENIZER, WEIGHTS

_MOST_TOKENS = 256
_ERRORS_ONLY = 3


class Model:
    """Any thread may use it, and does the work itself, at its own priority."""

    def __init__(self, folder: Path) -> None:
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
        tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(max_length=_MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _ERRORS_ONLY
        self._session = onnxruntime.InferenceSession(folder / WEIGHTS, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def vector(self, text: str) -> NDArray[numpy.float32]:
        """Of length 1. Texts go one at a time: in a batch, a quantized model's answer depends on the others."""
        ids = numpy.array([self._tokenizer.encode(text).ids], numpy.int64)
        given = {"input_ids": ids, "attention_mask": numpy.ones_like(ids), "token_type_ids": numpy.zeros_like(ids)}
        by_token = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return _direction_of(by_token)

    def mean_vector(self, texts: Iterable[str]) -> NDArray[numpy.float32]:
        return _direction_of(numpy.array(list(map(self.vector, texts))))


def _direction_of(vectors: NDArray[numpy.float32]) -> NDArray[numpy.float32]:
    mean: NDArray[numpy.float32] = vectors.mean(axis=0)
    return mean / numpy.linalg.norm(mean)

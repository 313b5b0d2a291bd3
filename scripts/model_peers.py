"""The programs that `bench_models.py` compares with. Their 8-bit models are made once, in `target`."""

import os
from collections.abc import Callable
from typing import Any

import faster_whisper
import numpy
import onnxruntime
import tokenizers

from benchlib import RELEASE

SPEECH = "openai/whisper-base"
EMBEDDING = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CORES = os.cpu_count() or 1
FOLDER = RELEASE.parent / "peers"


def faster_whisper_int8() -> Any:
    folder = FOLDER / "whisper"
    if not folder.exists():
        from ctranslate2.converters import TransformersConverter

        converter = TransformersConverter(SPEECH, copy_files=["tokenizer.json"])
        converter.convert(str(folder), quantization="int8")
    return faster_whisper.WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=CORES)


def export_embedding_model() -> None:
    """ONNX Runtime's own recipe: fuse the transformer's layers, and then quantize them."""
    import onnx
    import torch
    import transformers
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    FOLDER.mkdir(exist_ok=True)
    plain, fused = FOLDER / "plain.onnx", FOLDER / "fused.onnx"
    model = transformers.AutoModel.from_pretrained(EMBEDDING, attn_implementation="eager")
    names, ones = ["input_ids", "attention_mask"], torch.ones((2, 8), dtype=torch.int64)
    # The exporter passes arguments by position, which the model refuses.
    wrapper = torch.nn.Sequential(model)
    wrapper.forward = lambda ids, mask: model(input_ids=ids, attention_mask=mask)[0]
    torch.onnx.export(
        wrapper,
        (ones, ones),
        f=plain,
        input_names=names,
        dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
        dynamo=False,
    )
    optimize_model(str(plain), "bert").save_model_to_file(str(fused))
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantize_dynamic(fused, FOLDER / "embedding.onnx", extra_options=options)
    plain.unlink()
    fused.unlink()


def onnx_runtime_int8() -> Callable[[list[str]], Any]:
    """Gives a function from texts to their mean-pooled vectors."""
    if not (FOLDER / "embedding.onnx").exists():
        export_embedding_model()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    session = onnxruntime.InferenceSession(FOLDER / "embedding.onnx", options)
    tokenizer = tokenizers.Tokenizer.from_pretrained(EMBEDDING)

    def embed(texts: list[str]) -> Any:
        encoded = tokenizer.encode_batch(texts)
        mask = numpy.array([text.attention_mask for text in encoded])
        inputs = {"input_ids": numpy.array([text.ids for text in encoded]), "attention_mask": mask}
        hidden = session.run(None, inputs)[0]
        weights = (mask / mask.sum(1, keepdims=True)).astype(numpy.float32)
        return (weights[:, None] @ hidden)[:, 0]

    return embed

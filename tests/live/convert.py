"""Fetch a small Llama-shaped model from Hugging Face and write it as 8-bit GGUF for llama.cpp.

Usage: python convert.py REPOSITORY OUTPUT.gguf. Needs gguf and huggingface_hub, not torch.
"""

import json
import struct
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

Q8 = gguf.GGMLQuantizationType.Q8_0
STORED_AS = {name: gguf.GGMLQuantizationType[name] for name in ("BF16", "F16", "F32")}
SHAPE = {
    "num_hidden_layers": "add_block_count",
    "max_position_embeddings": "add_context_length",
    "hidden_size": "add_embedding_length",
    "intermediate_size": "add_feed_forward_length",
    "num_attention_heads": "add_head_count",
    "num_key_value_heads": "add_head_count_kv",
    "rope_theta": "add_rope_freq_base",
    "rms_norm_eps": "add_layer_norm_rms_eps",
}


def tensors(path):
    """Each tensor of a safetensors file, as float32."""
    with path.open("rb") as file:
        (length,) = struct.unpack("<Q", file.read(8))
        index = json.loads(file.read(length))
        index.pop("__metadata__", None)
        for name, entry in index.items():
            start, end = entry["data_offsets"]
            file.seek(8 + length + start)
            data = np.frombuffer(file.read(end - start), np.uint8)
            yield name, gguf.dequantize(data, STORED_AS[entry["dtype"]]).reshape(entry["shape"])


def pair_up(rows, head_size):
    """Hugging Face rotates row i of a head with row i + half; llama.cpp, with its neighbour."""
    half = head_size // 2
    order = [
        head + i + offset
        for head in range(0, len(rows), head_size)
        for i in range(half)
        for offset in (0, half)
    ]
    return rows[order]


def write_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    writer.add_add_bos_token(False)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def convert(folder, output):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    for key, method in SHAPE.items():
        getattr(writer, method)(config[key])
    write_tokenizer(writer, folder)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in tensors(folder / "model.safetensors"):
        target = names.get_name(name.removesuffix(".weight")) + ".weight"
        if ".attn_q." in target or ".attn_k." in target:
            values = pair_up(values, config["hidden_size"] // config["num_attention_heads"])
        if values.ndim == 1:
            writer.add_tensor(target, values)
        else:
            writer.add_tensor(target, gguf.quantize(values, Q8), raw_dtype=Q8)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    repository, output = sys.argv[1], Path(sys.argv[2])
    with tempfile.TemporaryDirectory(dir=output.parent) as scratch:
        wanted = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
        snapshot_download(repository, local_dir=scratch, allow_patterns=wanted)
        convert(Path(scratch), Path(scratch, "draft.gguf"))
        Path(scratch, "draft.gguf").replace(output)

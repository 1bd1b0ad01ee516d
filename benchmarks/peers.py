"""Other ways to run a backbone. Each gives a function from paths to vectors.

OpenVINO and NNCF are no dependencies of newkind. Without the package openvino-telemetry, neither
reports anything: pip install --no-deps openvino nncf pydot
"""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader

from newkind.backbones.engines.batches import chunks
from newkind.backbones.engines.local import local_workers
from newkind.backbones.loading.network import Network, load

os.environ["NNCF_CI"] = "1"  # no telemetry, even if that package is installed


def plain_model(backbone, device="cpu", dtype=torch.float32):
    """The library's own network, and its transform."""
    import open_clip
    import timm

    if backbone.library == "open_clip":
        model, transform = open_clip.create_model_from_pretrained(backbone.model, backbone.weights)
        return model.eval().to(device, dtype).encode_image, transform
    size = {"img_size": backbone.size} if backbone.size else {}
    model = timm.create_model(backbone.model, pretrained=True, num_classes=0, **size).eval()
    config = timm.data.resolve_model_data_config(model)
    config["input_size"] = (3, backbone.size, backbone.size) if size else config["input_size"]
    return model.to(device, dtype), timm.data.create_transform(**config)


def stacked(transform, paths):
    return torch.stack([transform(Image.open(path).convert("RGB")) for path in paths])


def plain_loop(backbone, bfloat16=False):
    """Batches of 32 on all cores, as the libraries' own examples have it."""
    encode, transform = plain_model(backbone)

    @torch.inference_mode()
    def embed(paths):
        batch = stacked(transform, paths)
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            return encode(batch).float().numpy()

    return lambda paths: np.concatenate([embed(batch) for batch in chunks(paths, 32)])


def half_loops(backbone):
    """fp16 on a GPU: as in the libraries' examples, and with a loading process on each core."""
    encode, transform = plain_model(backbone, "cuda", torch.float16)

    def collate(paths):
        return stacked(transform, paths).half()

    @torch.inference_mode()
    def embed(workers, paths):
        size = min(64, -(-len(paths) // max(workers, 1)))
        loader = DataLoader(paths, size, num_workers=workers, collate_fn=collate, pin_memory=True)
        vectors = [encode(batch.cuda(non_blocking=True)) for batch in loader]
        return torch.cat(vectors).float().cpu().numpy()

    return {
        "plain fp16 loop": partial(embed, 0),
        "fp16 with a DataLoader": partial(embed, local_workers(None)),
    }


def openvino_loops(backbone, calibration):
    """OpenVINO at its best: it takes bytes, and has a stream on each core while more is decoded."""
    import nncf
    import openvino

    loaded, _ = load(backbone)
    network = Network(loaded)
    network.parts = None  # The last layer alone is asked for.

    def pixels(paths):
        return np.stack([loaded.preprocessing.pixels(Image.open(p).convert("RGB")) for p in paths])

    def loop(model, batch_size):
        model.reshape([batch_size, *example.shape[1:]])
        compiled = openvino.compile_model(model, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
        streams = compiled.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")

        def embed(paths):
            queue = openvino.AsyncInferQueue(compiled, streams)
            vectors = [None] * (len(paths) // batch_size)
            queue.set_callback(lambda r, n: vectors.__setitem__(n, r.output_tensors[0].data.copy()))
            with ThreadPoolExecutor(1) as pool:
                for number, batch in enumerate(pool.map(pixels, chunks(paths, batch_size))):
                    queue.start_async([batch], number)
            queue.wait_all()
            return np.concatenate(vectors)

        return embed

    example = torch.from_numpy(pixels(calibration[:2]))
    model = openvino.convert_model(network, example_input=example)
    model.reshape([-1, *example.shape[1:]])
    kind = nncf.ModelType.TRANSFORMER if backbone.model.startswith("ViT") else None
    samples = nncf.Dataset(list(chunks(calibration, 1)), pixels)
    models = {
        "OpenVINO's default": model,
        "OpenVINO, 8-bit weights": nncf.compress_weights(model.clone()),
        "OpenVINO, NNCF's int8": nncf.quantize(model.clone(), samples, model_type=kind),
    }
    return {
        f"{name}, batches of {size}": loop(model.clone(), size)
        for name, model in models.items()
        for size in (1, 8)
    }

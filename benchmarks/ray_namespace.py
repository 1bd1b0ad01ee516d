"""A Ray worker with a network of its own, which sees neither the images nor any cache. Linux only.

    python benchmarks/ray_namespace.py

The head and the worker each get a new network namespace. One virtual cable joins the two, and
nothing joins either to the machine. The head has no CPU, so the worker computes every vector.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from huggingface_hub.constants import HF_HUB_CACHE
from PIL import Image
from sklearn.datasets import load_sample_image

from newkind.backbones import Embedder, Request
from newkind.params.file import load_params
from newkind.project.setup.template import TEMPLATE
from newkind.storage.images import identify_image

HEAD, WORKER = "10.0.0.1", "10.0.0.2"
PARAMS = load_params(TEMPLATE / "params.yaml")


def shell(commands):
    subprocess.run(["sh", "-ec", commands], check=True)


def embedded(folder, engine):
    """Each default view's vectors, computed afresh."""
    shutil.rmtree(folder / "cache/vectors", ignore_errors=True)
    requests = [Request(identify_image(path)[0], path) for path in sorted(folder.glob("*.jpg"))]
    options = PARAMS.extract.model_copy(update={"engine": engine, "device": "cpu"})
    first, *others = (Embedder(PARAMS.backbone(view), options) for view in PARAMS.views)
    beside = dict.fromkeys(others, frozenset(request.key for request in requests))
    return np.hstack([np.vstack(list(e.embed(requests, beside))) for e in (first, *others)])


def worker(folder, address):
    import ray
    from ray.scripts.scripts import start

    shell(f"mount -t tmpfs none {folder}; mount -t tmpfs none {HF_HUB_CACHE}")
    print("The worker sees", [*folder.iterdir(), *Path(HF_HUB_CACHE).iterdir()], flush=True)
    input()  # until the cable is there
    shell(f"ip link set lo up; ip address add {WORKER}/24 dev worker; ip link set worker up")
    # `ray start` refuses to join with the probe turned off, so here it is given the answer.
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = True
    ray._private.services.node_ip_address_from_perspective = lambda *_: WORKER
    options = f"--address {address} --node-ip-address {WORKER} --num-cpus 2 --num-gpus 0 --block"
    start([*options.split(), f"--object-store-memory={2**29}"])


def head(folder):
    import ray

    shell("ip link set lo up; ip link add head type veth peer worker")
    shell(f"ip address add {HEAD}/24 dev head; ip link set head up")
    # Even with the dashboard and usage statistics off, this server asks clouds for metadata.
    ray._private.node.Node.start_api_server = lambda *_, **__: None
    options = {"num_cpus": 0, "num_gpus": 0, "object_store_memory": 2**29}
    address = ray.init("local", _node_ip_address=HEAD, **options).address_info["gcs_address"]
    command = ["unshare", "--net", "--mount", sys.executable, __file__, "worker", folder, address]
    other = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    print(other.stdout.readline().decode(), end="")
    shell(f"ip link set worker netns {other.pid}")
    other.stdin.write(b"\n")
    while not ray.cluster_resources().get("CPU") and other.poll() is None:
        time.sleep(0.5)
    print({node["NodeManagerAddress"]: node["Resources"].get("CPU", 0) for node in ray.nodes()})
    np.save(folder / "ray.npy", embedded(folder, "ray"))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder, photo = Path(scratch), Image.fromarray(load_sample_image("china.jpg"))
        os.environ |= {"NEWKIND_CACHE": str(folder / "cache"), "RAY_USAGE_STATS_ENABLED": "0"}
        # Otherwise Ray finds its own address by probing the route to a public DNS server.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        for number in range(64):
            photo.rotate(5 * number).save(folder / f"{number}.jpg")
        local = embedded(folder, "local")
        # Ending the namespace's first process ends every process of the cluster.
        isolated = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc"]
        subprocess.run([*isolated, sys.executable, __file__, "head", folder], check=True)
        same = np.array_equal(np.load(folder / "ray.npy"), local)
        print(f"{local.shape} values, the same bits as the local engine's: {same}")
        sys.exit(not same)


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        {"head": head, "worker": worker}[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])

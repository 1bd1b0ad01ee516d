"""Writing a built-in dataset under data/datasets."""

from newkind.datasets.benchmarks import published
from newkind.datasets.benchmarks.digits import write_digits
from newkind.project.data.hashes import FileHashes
from newkind.storage import layout
from newkind.storage.atomic import replacing, replacing_folder

WRITERS = {
    "digits": lambda raw, folder: write_digits(folder),
    "cifar100": published.write_cifar100,
    "cub200": published.write_cub200,
    "mini-imagenet": published.write_mini_imagenet,
    "imagenet": published.write_imagenet,
}


def prepare(dataset: str) -> None:
    """Write the dataset, and its fingerprint."""
    with replacing_folder(layout.DATASETS / dataset) as scratch:
        WRITERS[dataset](layout.RAW, scratch)
    # Sessions depend on this one small file, which DVC hashes faster than the whole dataset.
    with replacing(layout.PREPARED / f"{dataset}.txt") as scratch:
        scratch.write_text(FileHashes(layout.DATASETS / dataset).digest + "\n")

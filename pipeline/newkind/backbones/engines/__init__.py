"""Where batches of images are embedded: on threads, on a GPU, or on a Ray cluster."""

"""Every tuned constant of the adaptive method. docs/learning.md has the equations that use them.

`benchmarks/learning_ablation.py` switches each mechanism off through this module.
"""

# Bounds on the work. The first two grow in proportion beyond MANY_CLASSES.
MEMORY_ROWS = 24_000  # labelled rows remembered, and as many unlabelled ones
SAMPLE_ROWS = 8192  # unlabelled rows in the neighbour graph; the others follow the fitted models
MANY_CLASSES = 128
GRAPH_WIDTH = 128  # principal components in which neighbours and background clusters are found

# The space
FOLDS = 5
ROUNDS = 2  # the space is learnt from the labels, then again with the guesses
SHRINKAGE = 0.4  # of the within-class covariance, per column and degree of freedom
MIN_SHRINKAGE = 0.02
STRETCH = 0.4  # of the span of the class means, in which later classes tend to differ too

# Self-training
NEIGHBOURS = 10
CLASS_SMOOTHING = 0.5  # the neighbours' share in a row's responsibilities
RANK_SMOOTHING = 0.9  # and in its rank among known rows
MIN_EVIDENCE = 0.8  # a row's rank plus its chance to reach a label, below which it joins no class
TEMPERATURE = 4  # of the responsibilities; 2 would take the likelihood at its word
MIN_RESPONSIBILITY = 0.4
TOLERANCE = 0.1  # passes stop when a smaller share of the pool moves

# The classes
COMPONENTS = 32  # of each class's PPCA, unless `q` is given
DIMENSION = 64  # columns are not independent evidence, so a row counts as at most this many
POOL_WORTH = 10  # a class's guesses weigh at most this many times its labels in its mean
SHAPE_ROWS = 60  # a class with this many rows has its own variances halved, as they are noisy
VOLUME_WEIGHT = 3  # of the log-determinant, beyond its tempering
LEVEL_PRIOR = 8  # labels' worth of trust that a class is as tight as the others
NAME_TRUST = 0.5  # a name and the rows that it attracts are not independent evidence

# The background
BACKGROUND_ROWS = 40  # in each component, on average
BACKGROUND_MARGIN = 8  # a component raises the unknown score of rows that it nearly wins
OVERLAP = 0.25  # a frozen component goes once it claims this share of a class's labels
RESERVED = 1 / 3  # of the false alarms that `keep` allows, the share left to the background

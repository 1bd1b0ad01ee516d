"""The tuned constants of the adaptive method. docs/learning.md has the equations that use them.

`benchmarks/learning_ablation.py` switches each mechanism off through this module. Floors and other
numerical guards stand in the code, beside their reasons.
"""

# Bounds on the work. The first two grow in proportion beyond MANY_CLASSES.
MEMORY_ROWS = 32_768  # labelled rows remembered, and as many unlabelled ones
SAMPLE_ROWS = 12_288  # unlabelled rows in the neighbour graph; the others follow the models
MANY_CLASSES = 128
GRAPH_WIDTH = 128  # principal components in which neighbours and background clusters are found
PLENTY = 10  # rows per column, beyond which a whitener hardly flatters those that it saw

# The space
FOLDS = 5
ROUNDS = 2  # the space is learnt from the labels, then again with the guesses
SHRINKAGE = 0.4  # of the within-class covariance, per column and degree of freedom
STRETCH = 0.2  # of the span of the class means, in which later classes tend to differ too

# Self-training
NEIGHBOURS = 10
TEMPERATURE = 4  # of the responsibilities; 2 would take the likelihood at its word
CLASS_SMOOTHING = 0.5  # the neighbours' share in a row's responsibilities
RANK_SMOOTHING = 0.9  # and in its rank among known rows
COMMUNITY_ROWS = 500  # sets Louvain's resolution, so that few communities grow larger
COMMUNITY_ODDS = 4  # for a class that has a label in the row's community
MIN_RANK = 0.1  # to join a class, from a community that has its fair share of labels
MAX_RANK = 0.8  # and from one that lacks them all
TOLERANCE = 0.1  # passes stop when a smaller share of the pool moves

# The classes
DIMENSION = 64  # columns are not independent evidence, so a row counts as at most this many
SHAPE_ROWS = 60  # a class with this many rows has its own variances halved, as they are noisy
VOLUME_WEIGHT = 3  # of the log-determinant, beyond its tempering
LEVEL_PRIOR = 8  # labels' worth of trust that a class is as tight as the others

# Known or new?
BACKGROUND_ROWS = 40  # in each background component, on average
BACKGROUND_MARGIN = 0.5  # standard deviations by which a component may lose a row, yet count
OVERLAP = 0.25  # a frozen component goes once it claims this share of a class's labels
RESERVED = 1 / 3  # of the false alarms that `keep` allows, the share left to the background
CAUTION = 2.5  # standard errors by which the threshold is raised

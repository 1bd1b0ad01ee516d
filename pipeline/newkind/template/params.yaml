# Edit, then run `dvc repro`. Only what a change affects runs again.

views: [clip-vit-b32, resnet18, resnet18-inner] # swap backbones here

backbones: # a catalogue; unused entries cost nothing
  clip-vit-b32: {library: open_clip, model: ViT-B-32-quickgelu, weights: openai}
  clip-vit-l14: {library: open_clip, model: ViT-L-14-quickgelu, weights: openai}
  clip-rn50: {library: open_clip, model: RN50-quickgelu, weights: openai}
  clip-rn50x4: {library: open_clip, model: RN50x4-quickgelu, weights: openai}
  laion-vit-b32: {library: open_clip, model: ViT-B-32, weights: laion2b_s34b_b79k}
  resnet18: {library: timm, model: resnet18.tv_in1k}
  resnet18-inner: {library: timm, model: resnet18.tv_in1k, layers: [2, 3], grid: 2}
  resnet50: {library: timm, model: resnet50.a1_in1k}
  dinov2-small: {library: timm, model: vit_small_patch14_dinov2.lvd142m, size: 224}

frame: # what the backbones see of each image
  whole: true # squeeze all of it to a square; false takes each model's own central crop
  trim: {} # shares to cut off first, such as {bottom: 0.08}; the first `add-session` finds banners

datasets: [] # built-in datasets to write under data/datasets

protocol: null # cuts a fully labelled benchmark into the sessions that name a `part`

index:
  test_share: 0 # held out from a session without test images; at 0 the report cross-validates
  min_labels: 10 # a class with fewer labels gives none to the test split
  max_unreadable: 0.1 # the share of broken images past which a session is refused
  crops: 0 # augmented copies of each label in a few-shot session; only kppca uses them (10)
  few_shot: 10 # the labels per class, on average, up to which a session is few-shot

extract:
  precision: fast # or exact
  device: auto # or cpu, cuda
  engine: local # or ray

learn:
  method: adaptive # or kppca, or module:Class
  old_classes: improve # or frozen, which keeps no vector and never changes a learnt class
  keep: 0.95 # the share of known images that is not flagged as unknown
  class_names: false # use class names as a prior, through CLIP's text tower
  random_state: 0

discover:
  method: adaptive # or iicmvncd, or module:Class
  n_clusters: auto # or the number of new classes
  pool: unknown # cluster the unlabelled images flagged as unknown, or all
  random_state: 0

studies: # for a benchmark; see `newkind preset`
  run: [] # the papers' tables that `dvc repro` makes
  seeds: 5
  paper: null # the preset whose published figures are quoted

# `newkind add-session` and `newkind accept` append here.
sessions: {}

# index -> extract -> learn (chained) -> discover -> evaluate -> report
# Sessions and views come from params.yaml, so this file needs no edits.
vars:
  - code: pipeline/newkind

stages:
  check:
    desc: Refuse a bad params.yaml before any long work
    cmd: newkind stage check
    deps:
      - params.yaml # as `params`, a session named by a date would crash DVC before the check
    outs:
      # A new clone lacks this file, so this stage runs there and links the installed code.
      - pipeline/.checked:
          cache: false

  init:
    desc: What the first session comes after
    cmd: newkind stage init
    deps:
      - pipeline/.checked
      - ${code}/stages/init.py
      - ${code}/storage
    outs:
      - models/init.h5
      - data/manifests/init

  prepare:
    foreach: ${datasets}
    do:
      desc: Write a built-in dataset as images, or its label file
      cmd: newkind stage prepare ${item}
      deps:
        - ${code}/stages/prepare.py
        - ${code}/datasets/digits.py
        - ${code}/datasets/published.py
      outs:
        - data/datasets/${item}

  index:
    foreach: ${sessions}
    do:
      desc: Hash a session's samples, and part pixels from labels and truth
      cmd: newkind stage index ${key}
      deps:
        - ${item.data}
        - ${item.labels}
        - data/manifests/${item.after}/ledger.csv
        - ${code}/stages/index.py
        - ${code}/arrays.py
        - ${code}/datasets
        - ${code}/params/protocol.py
        - ${code}/params/sessions.py
        - ${code}/storage
      params:
        - sessions.${key}
        - protocol
        - index
      outs:
        - data/manifests/${key}
        - data/truth/${key}.csv

  weights:
    desc: Fingerprint each view's local weights
    cmd: newkind stage weights
    deps:
      - weights
      - ${code}/stages/weights.py
      - ${code}/backbones/weights.py
    params:
      - views
      - backbones
    outs:
      - data/fingerprints

  extract:
    matrix:
      session: ${sessions}
      view: ${views}
    desc: Embed a session's images with one backbone
    cmd: newkind stage extract ${item.session} ${item.view}
    deps:
      - data/manifests/${item.session}/samples.csv
      - data/fingerprints/${item.view}.txt
      - ${code}/stages/extract.py
      - ${code}/arrays.py
      - ${code}/backbones
      - ${code}/datasets/tables.py
      - ${code}/datasets/view_csv.py
      - ${code}/params/extraction.py
      - ${code}/storage/container.py
      - ${code}/storage/features.py
      - ${code}/storage/images.py
      - ${code}/storage/manifests.py
      - ${code}/storage/sheets.py
    params:
      - backbones.${item.view}
      - extract.precision
    outs:
      - features/${item.session}/${item.view}.h5

  learn:
    foreach: ${sessions}
    do:
      desc: Add a session's classes to the snapshot before it
      cmd: newkind stage learn ${key}
      deps:
        - models/${item.after}.h5
        - features/${key}
        - data/manifests/${key}/labels.csv
        - ${code}/stages/learn.py
        - ${code}/stages/estimators.py
        - ${code}/arrays.py
        - ${code}/backbones/text.py
        - ${code}/learning
        - ${code}/storage
      params:
        - sessions.${key}
        - views
        - learn
      outs:
        - models/${key}.h5

  discover:
    desc: Cluster the unlabelled images that the last snapshot does not know
    cmd: newkind stage discover
    deps:
      - models
      - features
      - data/manifests
      - data/dismissed.csv
      - ${code}/stages/discover.py
      - ${code}/stages/estimators.py
      - ${code}/arrays.py
      - ${code}/datasets/decisions.py
      - ${code}/discovery
      - ${code}/learning
      - ${code}/storage
    params:
      - sessions
      - views
      - discover
    outs:
      - reports/discovery

  evaluate:
    desc: Score snapshots and clusters against the truth
    cmd: newkind stage evaluate
    deps:
      - models
      - features
      - data/manifests
      - data/truth
      - reports/discovery
      - ${code}/stages/evaluate.py
      - ${code}/stages/estimators.py
      - ${code}/arrays.py
      - ${code}/evaluation
      - ${code}/learning
      - ${code}/storage
    params:
      - sessions
      - views
    outs:
      - reports/evaluation
    metrics:
      - reports/metrics.json:
          cache: false
    plots:
      - reports/plots/accuracy.csv:
          cache: false
          template: linear
          x: classes
          y: accuracy
          title: Accuracy after each session
          x_label: classes learnt
          y_label: accuracy (%)
      - reports/plots/convergence.csv:
          cache: false
          template: linear
          x: step
          y: change
          title: Convergence of learning, session after session
          x_label: iteration
          y_label: share of the pool that changed class

  report:
    desc: Write the HTML report
    cmd: newkind stage report
    deps:
      - data/manifests
      - reports/discovery
      - reports/evaluation
      - reports/metrics.json
      - ${code}/stages/report.py
      - ${code}/report
      - ${code}/storage
    outs:
      - reports/index.html

  study:
    foreach: ${studies.run}
    do:
      desc: Repeat one of the papers' tables over several seeds
      cmd: newkind stage study ${item}
      deps:
        - features
        - data/manifests
        - data/truth
        - ${code}/stages/study.py
        - ${code}/stages/estimators.py
        - ${code}/arrays.py
        - ${code}/datasets
        - ${code}/discovery
        - ${code}/evaluation
        - ${code}/learning
        - ${code}/studies
      params:
        - views
        - protocol
        - learn
        - discover
        - studies.seeds
        - studies.paper
      outs:
        - reports/studies/${item}

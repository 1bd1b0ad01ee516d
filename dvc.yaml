# check -> scan -> index -> extract -> learn (chained) -> discover -> evaluate -> report
# Sessions and views come from params.yaml, so this file needs no edits.

stages:
  check:
    desc: Refuse a bad params.yaml, and fingerprint the photos, weights and code of each stage
    cmd: newkind stage check
    deps: [params.yaml, pipeline, constraints.txt] # all that the example reads
    outs:
      - data/fingerprints:
          cache: false

  init:
    desc: What the first session comes after
    cmd: newkind stage init
    deps:
      - data/fingerprints/init.txt
    outs:
      - models/init.h5
      - data/manifests/init

  prepare:
    foreach: ${datasets}
    do:
      desc: Write a built-in dataset as images, or its label file
      cmd: newkind stage prepare ${item}
      deps:
        - data/fingerprints/prepare.txt
      outs:
        - data/datasets/${item}
        - data/prepared/${item}.txt

  scan:
    foreach: ${sessions}
    do:
      desc: List a session's samples, with their hashes and the labels that they were given
      cmd: newkind stage scan ${key}
      deps:
        - data/fingerprints/scan/${key}.txt
        - data/prepared
      outs:
        - data/listings/${key}.csv

  index:
    foreach: ${sessions}
    do:
      desc: Apply corrections and decisions, and part pixels from labels and truth
      cmd: newkind stage index ${key}
      deps:
        - data/listings/${key}.csv
        - data/manifests/${item.after}/ledger.csv
        - data/manifests/${item.after}/waiting.csv
        - data/fingerprints/index.txt
      params:
        - sessions.${key}
        - index
      outs:
        - data/manifests/${key}
        - data/truth/${key}.csv

  extract:
    matrix:
      session: ${sessions}
      view: ${views}
    desc: Embed a session's images with one backbone
    cmd: newkind stage extract ${item.session} ${item.view}
    deps:
      - data/manifests/${item.session}/samples.csv
      - data/fingerprints/extract/${item.session}/${item.view}.txt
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
        - data/manifests/${key}/ledger.csv
        - data/fingerprints/learn.txt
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
      - data/fingerprints/discover.txt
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
      - data/fingerprints/evaluate.txt
    params:
      - sessions
      - views
      - learn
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
      - data/fingerprints/report.txt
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
        - data/fingerprints/study.txt
      params:
        - views
        - protocol
        - index
        - learn
        - discover
        - studies.seeds
        - studies.paper
      outs:
        - reports/studies/${item}

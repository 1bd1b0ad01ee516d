"""A user's project: its sessions, a person's decisions, and what keeps its results current.

The command line, the stages and the web app all work through these modules. Unless a function
takes a `root`, it expects the project's root as the working directory.

==============  ==============================================================
`setup`         makes and upgrades a project
`editing`       adds, moves, archives and removes sessions; renames classes
`checks`        validates params.yaml, and finds the stages that are out of date
`data`          reads the sessions' files, samples and vectors
`estimators`    builds and teaches the classifier and the discoverer
`scoring`       measures them for the report
`labelling`     suggests what to label, and keeps a person's decisions
`benchmarking`  sets up and runs the papers' experiments
`shipping`      chooses the snapshot for `predict` and `export`
==============  ==============================================================
"""

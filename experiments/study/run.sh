#!/usr/bin/env bash
# Trains parts of the study, and puts their tables in experiments/results. It resumes.
#   ./run experiments/study/run.sh stage1 stage2
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
for part in "$@"; do
  plugin=experiments/study/$part.py
  [[ -f $plugin ]] || plugin=
  jaxatc sweep "experiments/study/$part.toml" ${plugin:+--plugin "$plugin"} --out "runs/study/$part"
  jaxatc report "runs/study/$part"
  mkdir -p "experiments/results/$part"
  cp "runs/study/$part"/report/data/* "experiments/results/$part"
done

"""Reruns the tables of docs/results.md with the bndbm program, and prints them as Markdown.

Each run takes one thread, and its result is kept in the work folder, so a stopped script resumes.
Empty that folder after a change to the library. Times are CPU seconds, from GNU time.
"""

import argparse
from pathlib import Path

import boltzmann
import estimators
import images
import labels
import tuning
import typed
import uses
from lab import NAMES, Lab

TABLES = {
    "ais": boltzmann.ais_table,
    "ladder": boltzmann.ladder_table,
    "paper": boltzmann.paper_table,
    "accuracy": boltzmann.accuracy_table,
    "likelihood": boltzmann.likelihood_table,
    "auto": tuning.auto_table,
    "genomes": tuning.genomes_table,
    "defaults": tuning.defaults_table,
    "small": tuning.small_table,
    "depth": labels.depth_table,
    "labels": labels.labels_table,
    "rare": labels.rare_table,
    "finetune": uses.finetune_table,
    "images": images.probes_table,
    "images-finetune": images.tuned_table,
    "completion": uses.completion_table,
    "tables": typed.tables_table,
    "families": typed.families_table,
    "estimators": estimators.accuracy_table,
    "imputer": estimators.imputer_table,
    "sbn": uses.sbn_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    for name in NAMES:
        parser.add_argument(f"--{name}", help="a folder of gzipped IDX files, named as MNIST's are")
    parser.add_argument("--cifar", help="a folder of files such as train/cat/0001.jpg")
    parser.add_argument("--tabular", help="a folder of files such as dna.train.csv.gz")
    parser.add_argument("--csv", default=".", help="a folder of files such as diamonds.csv.gz")
    parser.add_argument("--fasta", default=".", help="a folder of files such as kunitz.fasta.gz")
    parser.add_argument("--bndbm", default="build/bin/bndbm", help="the program")
    parser.add_argument("--work", type=Path, default=Path("out/results"), help="the work folder")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.tables:
        head, *body = TABLES[name](Lab(args))
        for row in [head, ["---"] * len(head), *body]:
            print(f"| {' | '.join(row)} |")
        print(flush=True)


if __name__ == "__main__":
    main()

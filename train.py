"""Train the project in this folder. `python train.py --help` lists the options."""

from pathlib import Path

from modeling.cli import train_project

if __name__ == "__main__":
    train_project(Path(__file__).parent)

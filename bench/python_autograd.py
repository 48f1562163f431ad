#!/usr/bin/env python3
"""One look at a PyTorch process with 32 threads inside autograd, beside `py-spy dump --native`.

PyTorch and py-spy come from the environment that scripts/test --all installs."""
from measure import HANGDIAG, HANGS, compare, started, torch_programs


def main() -> None:
    programs = torch_programs()
    with started(programs / "python", HANGS / "torch_autograd.py") as pid:
        compare("PyTorch, 32 threads in autograd", [HANGDIAG, "--window", "0", pid],
                {"py-spy": [programs / "py-spy", "dump", "--native", "--pid", pid]})


if __name__ == "__main__":
    main()

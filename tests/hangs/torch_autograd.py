"""Parks 32 threads inside PyTorch's autograd engine, each in the backward pass of a Python function."""
import threading

import torch

THREADS = 32
arrived, never = threading.Barrier(THREADS + 1), threading.Event()


class Stall(torch.autograd.Function):
    @staticmethod
    def forward(context, value):
        return value.clone()

    @staticmethod
    def backward(context, gradient):
        arrived.wait()
        never.wait()


def train():
    Stall.apply(torch.ones(4, requires_grad=True)).sum().backward()


for _ in range(THREADS):
    threading.Thread(target=train).start()
arrived.wait()
print("READY\n", end="", flush=True)
never.wait()

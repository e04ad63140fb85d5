from torch import nn


def build():
    return nn.Sequential(
        nn.Conv2d(3, 8, kernel_size=7, stride=2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(8 * 13 * 13, 10),
    )

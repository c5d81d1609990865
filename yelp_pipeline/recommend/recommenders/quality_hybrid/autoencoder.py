"""A denoising autoencoder for matrix completion, like AutoRec (the paper's Table 7)."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from yelp_pipeline.core.parallel import parallel_map

NARROW, WIDE, WIDE_FROM_COLUMNS = (150, 75, 150), (512, 256, 512), 1000
BATCH = 256
LEARNING_RATE, BETA_1, BETA_2, EPSILON = 0.001, 0.9, 0.999, 1e-8
# Dropping known inputs makes it learn to infer a cell, instead of copying it.
DROPOUT = 0.5


@dataclass(frozen=True)
class Autoencoder:
    """Its inputs are centred on the global mean, so an unknown cell enters as 0."""

    layers: list[np.ndarray]
    """Each layer's weights, with its biases as the last row."""

    @classmethod
    def untrained(cls, columns: int, random: np.random.Generator) -> Self:
        sizes = columns, *(WIDE if columns >= WIDE_FROM_COLUMNS else NARROW), columns
        layers = [random.normal(0, ins**-0.5, (ins + 1, outs)) for ins, outs in pairwise(sizes)]
        # It starts by predicting the mean, which is also the answer where data is scarce.
        layers[-1][:] = 0
        return cls([layer.astype(np.float32) for layer in layers])

    @classmethod
    def train(cls, cells: csr_array, epochs: int) -> Self:
        """Learn with Adam. The stored cells are the known ones, whatever their values."""
        random, step = np.random.default_rng(0), 0
        autoencoder = cls.untrained(cells.shape[1], random)
        moments = [np.zeros((2, *layer.shape), np.float32) for layer in autoencoder.layers]
        for _ in range(epochs):
            order = random.permutation(cells.shape[0])
            for start in range(0, len(order), BATCH):
                values, known = dense(cells[order[start : start + BATCH]])
                shown = values * (random.random(values.shape, np.float32) >= DROPOUT)
                gradients, step = autoencoder.gradients(shown, values, known), step + 1
                rate = LEARNING_RATE * (1 - BETA_2**step) ** 0.5 / (1 - BETA_1**step)
                for at, (mean, square) in enumerate(moments):
                    mean += (1 - BETA_1) * (gradients[at] - mean)
                    square += (1 - BETA_2) * (gradients[at] ** 2 - square)
                    autoencoder.layers[at] -= rate * mean / (np.sqrt(square) + EPSILON)
        return autoencoder

    def activations(self, inputs: np.ndarray) -> list[np.ndarray]:
        """The inputs, each hidden layer after its ReLU, and the outputs."""
        found = [inputs]
        for layer in self.layers:
            sums = found[-1] @ layer[:-1] + layer[-1]
            found.append(sums if layer is self.layers[-1] else np.maximum(sums, 0))
        return found

    def gradients(
        self, inputs: np.ndarray, values: np.ndarray, known: np.ndarray
    ) -> list[np.ndarray]:
        """For each layer, the gradient of the mean squared error on the known cells alone."""
        *below, outputs = self.activations(inputs)
        error, found = (outputs - values) * known * (2 / max(int(known.sum()), 1)), []
        for layer, entering in zip(self.layers[::-1], below[::-1], strict=True):
            found.append(np.vstack([entering.T @ error, error.sum(axis=0)]))
            error = error @ layer[:-1].T * (entering > 0)
        return found[::-1]

    def fill(self, cells: csr_array) -> np.ndarray:
        """The matrix with its known cells as they are, and the others inferred."""
        filled = np.empty(cells.shape, np.float32)

        def fill_batch(start: int) -> None:
            values, known = dense(cells[start : start + BATCH])
            filled[start : start + BATCH] = np.where(known, values, self.activations(values)[-1])

        list(parallel_map(fill_batch, range(0, len(filled), BATCH)))
        return filled

    def save(self, path: Path) -> None:
        np.savez(path, *self.layers)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as layers:
            return cls(list(layers.values()))


def dense(cells: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which of them are known."""
    known = csr_array((np.ones(cells.nnz, bool), cells.indices, cells.indptr), cells.shape)
    return cells.toarray().astype(np.float32), known.toarray()

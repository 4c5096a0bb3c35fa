"""Two optimisers that treat each layer's weights as a matrix."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor

from nmtsmt.nmt.settings import TrainingSettings

State = dict[str, Tensor]


class MatrixOptimizer(torch.optim.Optimizer):
    """Updates stacks of equally shaped matrices, so that each product is one call."""

    def __init__(self, matrices: list[Tensor], settings: TrainingSettings) -> None:
        super().__init__(matrices, {"lr": settings.learning_rate})
        self._settings = settings

    def step(self) -> None:  # type: ignore[override]
        """Apply the gradients."""
        matrices, rate = self.param_groups[0]["params"], self.param_groups[0]["lr"]
        # torch saves state by parameter, so the first one holds that of all stacks.
        state = self.state[matrices[0]]
        state["update"] = update = state.get("update", 0) + 1
        stacks = zip(self._groups(matrices), self._groups(m.grad for m in matrices), strict=True)
        for index, (parts, gradients) in enumerate(stacks):
            steps = self._direction(torch.stack(gradients), state.setdefault(index, {}), update)
            for part, step in zip(parts, steps.unbind(), strict=True):
                if self._settings.weight_decay:
                    part.mul_(1 - rate * self._settings.weight_decay)
                part.add_(step, alpha=-rate)

    def _groups(self, matrices: Iterable[Tensor]) -> list[list[Tensor]]:
        groups = defaultdict(list)
        for matrix in matrices:
            for part in self._parts(matrix.detach()):
                groups[part.shape].append(part)
        return list(groups.values())

    def _parts(self, matrix: Tensor) -> Iterable[Tensor]:
        """Views of a matrix that are optimised separately."""
        raise NotImplementedError

    def _direction(self, gradients: Tensor, state: State, update: int) -> Tensor:
        """The step for a stack of gradients, of about the size of Adam's."""
        raise NotImplementedError


class Muon(MatrixOptimizer):
    """Nesterov momentum with its singular values pushed towards 1 (Jordan et al., 2024).

    ``torch.optim.Muon`` always multiplies in bfloat16: 20 times slower on a CPU without it.
    """

    _MOMENTUM = 0.95
    _NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
    _ITERATIONS = 5

    def _parts(self, matrix: Tensor) -> Iterable[Tensor]:
        return [matrix.T if matrix.shape[0] > matrix.shape[1] else matrix]

    def _direction(self, gradients: Tensor, state: State, update: int) -> Tensor:
        if not state:
            state["momentum"] = torch.zeros_like(gradients)
        state["momentum"].lerp_(gradients, 1 - self._MOMENTUM)
        stack = gradients.lerp_(state["momentum"], self._MOMENTUM)
        stack /= stack.norm(dim=(1, 2), keepdim=True) + 1e-12
        linear, cubic, quintic = self._NEWTON_SCHULZ
        for _ in range(self._ITERATIONS):
            gram = stack @ stack.mT
            polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
            stack = torch.baddbmm(stack, polynomial, stack, beta=linear)
        return stack.mul_(0.2 * stack.shape[2] ** 0.5)


class Soap(MatrixOptimizer):
    """Adam in the eigenbases of the gradients' row and column covariances (Vyas et al., 2024).

    Long matrices are cut into square blocks, which keeps the bases small.
    """

    _COVARIANCE_EVERY = 2
    _COVARIANCE_DECAY = 0.96
    _BASIS_EVERY = 20

    def _parts(self, matrix: Tensor) -> Iterable[Tensor]:
        rows, columns = matrix.shape
        return matrix.split(columns) if rows > columns else matrix.split(rows, dim=1)

    def _direction(self, gradients: Tensor, state: State, update: int) -> Tensor:
        if not state:
            state["mean"], state["square"] = torch.zeros(2, *gradients.shape).to(gradients)
            for side, stack in (("left", gradients), ("right", gradients.mT)):
                state[f"{side}_covariance"] = covariance = stack @ stack.mT
                vectors = torch.linalg.eigh(covariance.double()).eigenvectors
                state[side] = vectors.flip(2).float().contiguous()
            # In its own eigenbasis a gradient is diagonal, and Adam would blow up the rounding.
            return torch.zeros_like(gradients)
        first, second = self._settings.adam_betas
        rotated = state["left"].mT @ gradients @ state["right"]
        state["mean"].lerp_(rotated, 1 - first)
        state["square"].mul_(second).addcmul_(rotated, rotated, value=1 - second)
        correction = (1 - second ** (update - 1)) ** 0.5 / (1 - first ** (update - 1))
        spread = torch.sqrt(state["square"], out=rotated).add_(self._settings.adam_epsilon)
        scaled = torch.div(state["mean"], spread, out=rotated).mul_(correction)
        direction = state["left"] @ scaled @ state["right"].mT
        early = update < 5 * self._BASIS_EVERY
        if early or update % self._COVARIANCE_EVERY == 0:
            for side, stack in (("left", gradients), ("right", gradients.mT)):
                state[f"{side}_covariance"].baddbmm_(stack, stack.mT, beta=self._COVARIANCE_DECAY)
        if update % (self._BASIS_EVERY // 4 if early else self._BASIS_EVERY) == 0:
            self._refresh_bases(state)
        return direction

    @staticmethod
    def _refresh_bases(state: State) -> None:
        """One step of power iteration on each basis, carrying the moments along."""
        mean = state["left"] @ state["mean"] @ state["right"].mT
        for side, axis in (("left", 1), ("right", 2)):
            image = state[f"{side}_covariance"] @ state[side]
            order = (image * state[side]).sum(1).argsort(dim=1, descending=True, stable=True)
            state["square"] = state["square"].take_along_dim(order.unsqueeze(3 - axis), axis)
            basis = torch.linalg.qr(image.take_along_dim(order[:, None], 2)).Q
            state[side] = basis.contiguous()
        state["mean"] = state["left"].mT @ mean @ state["right"]

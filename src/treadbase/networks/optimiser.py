"""One learner's update: gradients averaged over processes, then Adam or Muon."""

import torch
import torch.distributed as dist
from torch import nn


def _as_matrix(kernel: torch.Tensor) -> torch.Tensor:
    """A channels-last convolution kernel as (outputs, inputs), sharing its memory."""
    return kernel.detach().permute(0, 2, 3, 1).reshape(len(kernel), -1)


class Optimiser:
    """AdamW. With `muon`, convolutions take orthogonalised steps instead, which suit short runs."""

    def __init__(
        self, module: nn.Module, betas: tuple[float, float], weight_decay: float, muon: bool
    ) -> None:
        self.parameters = list(module.parameters())
        # Muon takes only matrices, so it is given a view of each kernel.
        self.kernels = {p: _as_matrix(p) for p in self.parameters if muon and p.ndim == 4}
        rest = [p for p in self.parameters if p not in self.kernels]
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(rest, betas=betas, weight_decay=weight_decay, fused=True)
        ]
        if self.kernels:
            matrices = list(self.kernels.values())
            self.parts.append(
                torch.optim.Muon(
                    matrices, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"
                )
            )

    def step(self, loss: torch.Tensor, rate: float) -> None:
        """Update this learner alone, whatever other modules the loss passed through."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        if dist.is_initialized():
            flat = torch.cat([gradient.flatten() for gradient in gradients])
            dist.all_reduce(flat)
            gradients = (flat / dist.get_world_size()).split([g.numel() for g in gradients])
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            # Fused Adam reads raw memory, so the gradient must be laid out like its parameter.
            parameter.grad = torch.empty_like(parameter).copy_(gradient.reshape(parameter.shape))
            if parameter in self.kernels:
                self.kernels[parameter].grad = _as_matrix(parameter.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = rate
            part.step()

    def state(self) -> dict[str, torch.Tensor]:
        """Its moments as flat, named tensors, which a checkpoint can hold without pickling."""
        return {
            f"{number}/{index}/{name}": tensor
            for number, part in enumerate(self.parts)
            for index, entries in part.state_dict()["state"].items()
            for name, tensor in entries.items()
        }

    def restore(self, state: dict[str, torch.Tensor]) -> None:
        """Take up what `state` gave, laid out in memory like the parameters."""
        for key, tensor in state.items():
            number, index, name = key.split("/")
            part = self.parts[int(number)]
            parameter = part.param_groups[0]["params"][int(index)]
            like = torch.empty_like(parameter if tensor.ndim else tensor, device=parameter.device)
            part.state[parameter][name] = like.copy_(tensor)

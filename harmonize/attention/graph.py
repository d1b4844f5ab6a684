"""A trained network as data: a list of plain tensor operations, run without its own library.

Importing segmentation-models-pytorch takes several times as long as importing torch, and would
dominate the time for one image. Only `OPERATIONS` can run, so a file cannot execute other code.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

Step = tuple[str, str, list[Any]]
"""The name of the result, the operation, and its arguments; `{"of": name}` is an earlier tensor."""

_aten = torch.ops.aten
OPERATIONS = {
    str(operation): operation
    for operation in (
        _aten.adaptive_avg_pool2d.default,
        _aten.add.Tensor,
        _aten.add_.Tensor,
        _aten.cat.default,
        _aten.conv2d.default,
        _aten.div.Tensor,
        _aten.flatten.using_ints,
        _aten.group_norm.default,
        _aten.hardsigmoid.default,
        _aten.hardswish.default,
        _aten.hardswish_.default,
        _aten.hardtanh_.default,
        _aten.linear.default,
        _aten.max_pool2d.default,
        _aten.mean.dim,
        _aten.mul.Tensor,
        _aten.relu.default,
        _aten.relu_.default,
        _aten.sigmoid.default,
        _aten.silu_.default,
        _aten.slice.Tensor,
        _aten.stack.default,
        _aten.sub.Tensor,
        _aten.sum.dim_IntList,
        _aten.unsqueeze.default,
        _aten.upsample_bilinear2d.vec,
        _aten.upsample_nearest2d.vec,
    )
}


class Graph(nn.Module):
    """Runs `steps` on the tensor named "input" and returns the tensors named in `outputs`."""

    def __init__(
        self, steps: Sequence[Step], outputs: Sequence[str], tensors: Mapping[str, Tensor]
    ) -> None:
        super().__init__()
        if disallowed := {operation for _, operation, _ in steps} - OPERATIONS.keys():
            raise KeyError(*disallowed)
        self.steps, self.outputs = steps, outputs
        for name, tensor in tensors.items():
            layout = torch.channels_last if tensor.dim() == 4 else torch.contiguous_format
            self.register_buffer(name, tensor.to(torch.float32, memory_format=layout))
        # Freeing a tensor after its last use lets its memory be reused while it is still cached.
        last_use = {
            input_name: name for name, _, args in steps for input_name in iter_tensor_names(args)
        }
        self.names_to_free: dict[str, list[str]] = {name: [] for name, _, _ in steps}
        for input_name, name in last_use.items():
            if input_name not in outputs and input_name not in tensors:
                self.names_to_free[name].append(input_name)

    def forward(self, image: Tensor) -> list[Tensor]:
        values = {**self._buffers, "input": image.contiguous(memory_format=torch.channels_last)}

        def resolve_arguments(arguments: list[Any]) -> list[Any]:
            return [
                values[x["of"]]
                if type(x) is dict
                else resolve_arguments(x)
                if type(x) is list
                else x
                for x in arguments
            ]

        for name, operation, arguments in self.steps:
            values[name] = OPERATIONS[operation](*resolve_arguments(arguments))
            for input_name in self.names_to_free[name]:
                del values[input_name]
        return resolve_arguments([{"of": name} for name in self.outputs])


def iter_tensor_names(arguments: list[Any]) -> Iterator[str]:
    """The names of the tensors among a step's arguments."""
    for argument in arguments:
        if isinstance(argument, dict):
            yield argument["of"]
        elif isinstance(argument, list):
            yield from iter_tensor_names(argument)

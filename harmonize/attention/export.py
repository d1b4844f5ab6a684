"""Converts a trained module to the steps and tensors of a `Graph`."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from harmonize.attention.frozen import MAP_SIZE
from harmonize.attention.graph import OPERATIONS, Step, iter_tensor_names
from harmonize.errors import HarmonizeError
from harmonize.storage.weights import save_weights


class ExportedNetwork(nn.Module):
    """Its `forward` takes sRGB images and returns logits for each of `heads`: two of (B, 1, H, W)
    and one of (B, 1, 1, 1)."""

    heads = ("saliency", "skin", "graphic")

    def export(self, path: Path) -> None:
        """Write the file that `CompactAttention` reads."""
        steps, outputs, tensors = export_graph(self, MAP_SIZE)
        save_weights(path, "attention", tensors, {"steps": steps, "outputs": outputs})


def export_graph(network: nn.Module, size: int) -> tuple[list[Step], list[str], dict[str, Tensor]]:
    """Trace `network` on a square image, fold its batch norms, and store its weights as float16."""
    program = torch.export.export(network.eval().cpu(), (torch.zeros(1, 3, size, size),))
    signature, nodes = program.graph_signature, list(program.graph.nodes)
    state_keys = {**signature.inputs_to_parameters, **signature.inputs_to_buffers}
    tensors = {name: program.state_dict[key].detach() for name, key in state_keys.items()}
    aliases = {str(signature.user_inputs[0]): "input"}
    steps: dict[str, Step] = {}

    def encode_argument(argument: Any) -> Any:
        if isinstance(argument, fx.Node):
            return {"of": aliases.get(argument.name, argument.name)}
        return (
            [encode_argument(x) for x in argument]
            if isinstance(argument, list | tuple)
            else argument
        )

    for node in nodes:
        if node.op != "call_function":
            continue
        arguments = encode_argument(node.args)
        if node.target == torch.ops.aten.batch_norm.default:
            aliases[node.name] = arguments[0]["of"]
            _fold_batch_norm(steps[aliases[node.name]], arguments, tensors)
        elif "dropout" in str(node.target):
            aliases[node.name] = arguments[0]["of"]
        elif str(node.target) in OPERATIONS and not node.kwargs:
            steps[node.name] = (node.name, str(node.target), arguments)
        else:
            raise HarmonizeError(
                f"this network uses {node.target}, which a weights file cannot hold. "
                "Use a MobileNet, EfficientNet or ResNet encoder."
            )
    used_names = {
        name for _, _, arguments in steps.values() for name in iter_tensor_names(arguments)
    }
    used_tensors = {name: tensor.half() for name, tensor in tensors.items() if name in used_names}
    return list(steps.values()), [x["of"] for x in encode_argument(nodes[-1].args[0])], used_tensors


def _fold_batch_norm(convolution: Step, norm: list[Any], tensors: dict[str, Tensor]) -> None:
    """Fold the batch norm with the arguments `norm` into the preceding `convolution`."""
    name, _, arguments = convolution
    arguments += [None] * (3 - len(arguments))
    weight, bias = (x and tensors[x["of"]] for x in arguments[1:3])
    scale, offset, mean, variance = (tensors[x["of"]] for x in norm[1:5])
    folded = fuse_conv_bn_weights(weight, bias, mean, variance, norm[7], scale, offset)
    for index, tensor in enumerate(folded, 1):
        tensors[f"{name}_{index}"] = tensor.detach()
        arguments[index] = {"of": f"{name}_{index}"}

"""Small graphs that several test files use."""

import torch


def random_graph(seed, nodes=12, edges=40, dtype=torch.float64):
    """Directed and weighted, with duplicates, self loops and two isolated nodes."""
    generator = torch.Generator().manual_seed(seed)
    edge_index = torch.randint(max(1, nodes - 2), (2, edges), generator=generator)
    return edge_index, torch.rand(edges, generator=generator, dtype=dtype) + 0.1


def on_path(conv, path):
    """A hook makes the layer send single messages."""
    if path == "messages":
        conv.register_message_forward_hook(lambda *_: None)
    return conv


def output_and_gradients(module, x, graph, weight=None):
    x = x.detach().requires_grad_()
    inputs = [x, *module.parameters()]
    if weight is not None:
        weight = weight.detach().requires_grad_()
        inputs.append(weight)
    out = module(x, graph, weight)
    direction = torch.linspace(-1, 1, out.numel(), device=out.device).view_as(out).to(out.dtype)
    return out, *torch.autograd.grad(out, inputs, direction, materialize_grads=True)


def large_graph(nodes=10_000, width=64):
    """Features and edges that are just large enough for every compiled kernel."""
    generator = torch.Generator().manual_seed(0)
    edge_index = torch.randint(nodes, (2, 8 * nodes), generator=generator)
    return torch.randn(nodes, width, generator=generator), edge_index


def results(layer, *arguments, leaves=()):
    """The output, and its gradients. Layers with dropout draw the same masks."""
    torch.manual_seed(1)
    out = layer(*arguments)
    tensors = [a for a in (*arguments, *leaves) if torch.is_tensor(a) and a.requires_grad]
    inputs = [*tensors, *layer.parameters()]
    direction = torch.linspace(-1, 1, out.numel(), device=out.device).view_as(out).to(out.dtype)
    return out, torch.autograd.grad(out, inputs, direction, materialize_grads=True)

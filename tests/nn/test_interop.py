"""The layer and the model inside torch's and PyG's machinery."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch_geometric.nn as pyg
from torch.testing import assert_close
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.explain.algorithm.utils import set_masks

from pyg_gcn import GCN, GCNConv, accelerate
from pyg_gcn.ops import cache, clear_cache
from tests.graphs import output_and_gradients, random_graph

EDGES, WEIGHT = random_graph(0, dtype=torch.float32)
X = torch.randn(12, 3, generator=torch.Generator().manual_seed(0))


@pytest.fixture(params=["layer", "model"])
def module(request):
    if request.param == "layer":
        return GCNConv(3, 4)
    return GCN(3, 5, 2, 4, residual=True, input_dropout=0.5).eval()


def test_second_derivatives(each_kernel):
    conv, distinct = GCNConv(3, 2).double(), EDGES[0] != EDGES[1]
    inputs = X.double().requires_grad_(), WEIGHT[distinct].double().requires_grad_()
    assert torch.autograd.gradgradcheck(lambda x, w: conv(x, EDGES[:, distinct], w), inputs)


@pytest.mark.filterwarnings("ignore:There is a performance drop")  # In torch 2.7.
def test_torch_func(module):
    def call(x, weight=WEIGHT):
        return module(x, EDGES, weight)

    jacobian = torch.autograd.functional.jacobian(call, X)
    assert_close(torch.func.grad(lambda x: call(x).sum())(X), jacobian.sum((0, 1)))
    assert_close(torch.func.jvp(call, (X,), (X,))[1], (jacobian * X).sum((2, 3)))
    xs, weights = torch.stack([X, 2 * X]), torch.stack([WEIGHT, WEIGHT**2])
    expected = torch.stack([call(x, w) for x, w in zip(xs, weights, strict=True)])
    assert_close(torch.func.vmap(call)(xs, weights), expected)


def test_vectorised_jacobian(module, each_kernel):
    def jacobian(**options):
        return torch.autograd.functional.jacobian(
            lambda x, w: module(x, EDGES, w), (X, WEIGHT), **options
        )

    assert_close(jacobian(vectorize=True), jacobian())


@pytest.mark.skipif(torch.__version__ < (2, 8), reason="torch 2.7 reports compiling as exporting")
def test_compile_keeps_the_fast_product(module):
    torch.compiler.reset()
    compiled = torch.compile(module, fullgraph=True, dynamic=True, backend="aot_eager")
    for nodes in (12, 30):
        edges, x = random_graph(nodes, nodes, 3 * nodes)[0], torch.randn(nodes, 3)
        clear_cache()
        found = output_and_gradients(compiled, x, edges)
        assert len(cache._entries) == 1
        assert_close(found, output_and_gradients(module, x, edges))


@torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True)  # Not implied in torch 2.7.
def test_compile_with_learnable_weights():
    conv = GCNConv(3, 4)
    compiled = torch.compile(conv, fullgraph=True, dynamic=True, backend="aot_eager")
    found, expected = (output_and_gradients(m, X, EDGES, WEIGHT) for m in (compiled, conv))
    assert_close(found, expected)


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_torchscript(module):
    other = random_graph(1, dtype=torch.float32)
    for scripted in (torch.jit.script(module), torch.jit.trace(module, (X, EDGES, WEIGHT))):
        assert_close(scripted(X, *other), module(X, *other))
    matrix = torch.rand(12, 12).to_sparse_csr()
    assert_close(torch.jit.script(module)(X, matrix), module(X, matrix))


@pytest.mark.filterwarnings("ignore")
def test_export_and_onnx():
    pytest.importorskip("onnxruntime")
    conv, other = GCNConv(3, 4).eval(), random_graph(1, 20, 70, torch.float32)
    free = torch.export.Dim.DYNAMIC
    shapes = {0: free}, {1: free}, {0: free}
    program = torch.export.export(conv, (X, EDGES, WEIGHT), dynamic_shapes=shapes)
    x = torch.randn(20, 3)
    assert_close(program.module()(x, *other), conv(x, *other))
    assert_close(torch.onnx.export(program, verbose=False)(x, *other)[0], conv(x, *other))


def test_training_after_inference_mode(module):
    clear_cache()
    weight = WEIGHT.clone().requires_grad_()
    with torch.inference_mode():
        expected = module(X, EDGES.clone(), WEIGHT.clone())
        module(X, EDGES, weight)
    assert_close(output_and_gradients(module, X, EDGES, weight)[0], expected)


def test_copies_hold_no_graph(module):
    size = len(pickle.dumps(module))
    expected = module(X, EDGES)
    assert len(pickle.dumps(module)) == size
    for clone in (copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert_close(clone(X, EDGES), expected)


def test_explainer_finds_pygs_masks():
    masks = []
    for kind in (GCN, pyg.GCN):
        torch.manual_seed(0)
        config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
        explainer = Explainer(
            kind(3, 5, 2, 4), GNNExplainer(5), "model", config, "attributes", "object"
        )
        explanation = explainer(X, EDGES, index=1)
        masks.append((explanation.edge_mask, explanation.node_mask))
    assert_close(*masks)


def test_hooks_and_overrides_are_honoured():
    class Doubled(GCNConv):
        def message(self, x_j, edge_weight):
            return 2 * super().message(x_j, edge_weight)

    class Renamed(GCNConv):
        pass

    plain, doubled = Renamed(3, 4), Doubled(3, 4)
    doubled.load_state_dict(plain.state_dict())
    expected = plain(X, EDGES)
    assert plain.is_plain_sum()
    assert_close(doubled(X, EDGES), 2 * expected)
    with plain.register_aggregate_forward_hook(lambda _, __, out: 3 * out):
        assert_close(plain(X, EDGES), 3 * expected)
    with plain.lin.register_forward_hook(lambda _, __, out: 4 * out):
        assert_close(plain(X, EDGES), 4 * expected)
    with plain.register_message_and_aggregate_forward_hook(lambda _, __, out: 0 * out):
        assert not plain(X, torch.eye(12).to_sparse_csr()).any()


def test_pyg_containers():
    conv, relation = GCNConv(3, 4), ("v", "to", "v")
    expected = conv(X, EDGES)
    sequential = pyg.Sequential("x, edge_index", [(conv, "x, edge_index -> x")])
    assert_close(sequential(X, EDGES), expected)
    assert_close(pyg.HeteroConv({relation: conv})({"v": X}, {relation: EDGES})["v"], expected)

    outputs = []
    for kind in (GCN, pyg.GCN):
        torch.manual_seed(0)
        hetero = pyg.to_hetero(kind(3, 5, 2, 4), (["v"], [relation, ("v", "from", "v")]))
        outputs.append(hetero({"v": X}, {relation: EDGES, ("v", "from", "v"): EDGES.flip(0)}))
    assert_close(*outputs)


def test_threads(each_kernel):
    conv = GCNConv(3, 16)
    graphs = [random_graph(seed % 5)[0] for seed in range(100)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda edges: output_and_gradients(conv, X, edges), graphs))
    assert_close(found, [output_and_gradients(conv, X, edges) for edges in graphs])


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_forked_workers(compiled_kernels):
    conv = GCNConv(3, 4).requires_grad_(False)
    expected = conv(X, EDGES)
    loader = torch.utils.data.DataLoader(
        [0],
        collate_fn=lambda _: conv(X, EDGES),
        num_workers=1,
        multiprocessing_context="fork",
        timeout=60,
    )
    assert_close(list(loader), [expected])


def test_accelerate_keeps_everything_but_the_class():
    class Custom(pyg.GCNConv):
        pass

    shared = pyg.GCNConv(3, 3, cached=True)
    steps = [(conv, "x, edge_index -> x") for conv in (shared, shared, Custom(3, 2))]
    model, calls = pyg.Sequential("x, edge_index", steps), []
    handle = shared.register_message_forward_hook(lambda *_: calls.append(1))
    expected, parameters, state = model(X, EDGES), list(model.parameters()), torch.get_rng_state()

    assert accelerate(model) is model
    assert [isinstance(model[i], GCNConv) for i in range(3)] == [True, True, False]
    assert all(a is b for a, b in zip(parameters, model.parameters(), strict=True))
    assert torch.equal(state, torch.get_rng_state())
    assert_close(model(X, EDGES), expected)
    assert len(calls) == 4
    handle.remove()
    assert shared.is_plain_sum()
    assert_close(torch.jit.script(shared)(X, EDGES), shared(X, EDGES))


def test_an_accelerated_layer_is_an_instance_of_both_classes():
    assert not issubclass(GCNConv, pyg.GCNConv)
    theirs = pyg.GCNConv(3, 4)
    ours = accelerate(copy.deepcopy(theirs))
    for conv in (ours, accelerate(ours), copy.deepcopy(ours), pickle.loads(pickle.dumps(ours))):
        assert isinstance(conv, pyg.GCNConv)
        assert isinstance(conv, GCNConv)
        assert conv.is_plain_sum()
        assert repr(conv) == repr(theirs)
        assert_close(conv.state_dict(), theirs.state_dict())
        assert_close(conv(X, EDGES, WEIGHT), theirs(X, EDGES, WEIGHT))
        assert_close(torch.jit.script(conv)(X, EDGES), theirs(X, EDGES))

    for conv in (ours, theirs):
        torch.manual_seed(3)
        conv.reset_parameters()
    assert torch.equal(ours.lin.weight, theirs.lin.weight)


def test_an_accelerated_layer_takes_an_explainers_mask():
    GCNConv(1, 1)  # PyG generates code for a class when it is first used.
    theirs, distinct = pyg.GCNConv(3, 4), EDGES[:, EDGES[0] != EDGES[1]]
    ours, mask = accelerate(copy.deepcopy(theirs)), torch.randn(distinct.size(1))
    for conv in (ours, theirs):
        set_masks(conv, mask, distinct)
    assert_close(ours(X, distinct), theirs(X, distinct))


@pytest.mark.parametrize("options", [{}, {"add_self_loops": False, "flow": "target_to_source"}])
def test_a_graph_cached_before_accelerate_counts_as_the_first(options):
    conv = pyg.GCNConv(3, 4, cached=True, **options)
    expected = conv(X, EDGES)
    same, other = accelerate(copy.deepcopy(conv)), accelerate(conv)
    assert_close(same(X, EDGES), expected)
    with pytest.warns(UserWarning, match="cached=True"):
        other(X, EDGES[:, :5])

"""opcheck.py LIBRARY DEVICE: runs torch.library.opcheck on every op of the library."""

import sys

import torch

torch.ops.load_library(sys.argv[1])
torch.manual_seed(1)
torch.set_default_device(sys.argv[2])

rand = torch.rand
sizes = (7, 5, 3)
states = [rand(4, size).round() for size in sizes]
weights = [rand(7, 5), rand(5, 3)]
biases = [rand(size) for size in sizes]
groups = [1, 2, 4]

CALLS = {
    "draw": (rand(4, 7), 3, 1),
    "sigmoid_draw": (rand(7, 4).T, 3),
    "softplus_sum": (rand(4, 7),),
    "product": (states[0], weights[0], biases[1]),
    "sparse_product": (states[0], weights[0], rand(4, 5)),
    "margins": (weights[0], biases[0], biases[1]),
    "moments": (states[0], states[1], rand(4), biases[0], biases[1]),
    "mean_field": (rand(4, 7), weights, biases[1:], [rand(5), rand(3)], 2),
    "gibbs": (states, weights, biases, 2, False, 3, 1),
    "ascend_": (rand(7, 5), rand(7, 5), rand(7, 5), 0.1, 0.5, 0.01),
    "group_softmax": (rand(4, 7), groups),
    "group_draw": (rand(4, 7), groups, 3),
    "group_gibbs": (states, weights, biases, groups, None, 2, False, 3),
    "_uniform": (rand(4, 7), 3, 1),
    "_fold": (weights, biases, [rand(n) for n in sizes], [2], [rand(3) for _ in range(4)], [0.1]),
    "_narrow_mean_field": (rand(4, 70), [rand(70, 50) / 9], [rand(50)], [rand(50)], 3, True),
    "_unfolded_mean_field": (states[0], weights, biases, [rand(n) for n in sizes], [2])
    + ([rand(3) for _ in range(4)], [0.1], [rand(n) for n in sizes], 2),
    "_gibbs_beside": (rand(3, 7).round(), states, weights, biases, [], 2, 3, 1),
    "_centered_product": (states[0], weights[0], biases[1], rand(7), None),
    "_column_means": (states, 4),
    "_spread": (states[0], biases[0], 4),
    "_contrast": (states, [rand(6, size) for size in sizes], biases, 4, 6, True),
    "_scale_ascent": (weights, [rand(7, 5), rand(5, 3)], None, rand(3))
    + (rand(5), rand(5), rand(5), rand(5), 0.1),
    "_pull_": (rand(5), rand(5), 0.5, 0.1, 2.0),
    "_ascend_all_": ([rand(7, 5), rand(5)], [rand(7, 5), rand(5)], [0.1, 0.2], [0.0, 0.5]),
    "_track_": (rand(5), rand(5), rand(5), rand(5), 0.1),
    "_orthogonalize": (rand(7, 5),),
    "_keep_input_": (rand(7, 5) / 20, rand(7), 0.0, 1.0, 0.1),
    "_note_strays_": (torch.tensor(99), 2 * rand(4, 7), groups, 0.0, 1.0, False, 0),
    "_anneal": (states, weights, biases, [rand(n) for n in sizes], [], rand(3), 1, 3, 0),
    "_filter_and_pool": (rand(2, 4, 5, 3), rand(12, 7), rand(7), 2, 0.1)
    + ([rand(2, 3)], [rand(1, 4)]),
}
torch.set_default_device(None)

registered = {name for name in torch._C._dispatch_get_all_op_names() if name.startswith("bndbm::")}
assert registered == {f"bndbm::{name}" for name in CALLS}, registered
for name, arguments in CALLS.items():
    torch.library.opcheck(getattr(torch.ops.bndbm, name).default, arguments)


class Sweep(torch.nn.Module):
    def forward(self, visible, hidden):
        return torch.ops.bndbm.gibbs([visible, hidden], weights[:1], biases[:2], 2, False, 3)[0]


# Exported with 4 rows, it takes any count.
rows = {0: torch.export.Dim("rows")}
exported = torch.export.export(Sweep(), tuple(states[:2]), dynamic_shapes=(rows, rows)).module()
more = [layer.repeat(3, 1) for layer in states[:2]]
assert torch.equal(exported(*more)[0], Sweep()(*more)[0])
print(f"All {len(CALLS)} ops pass opcheck on {sys.argv[2]}.")

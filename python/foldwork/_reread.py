"""A second reading of a Dask array, for the next pass of a staged fold.

A scheduler keeps each chunk until its last use. If two passes shared chunks, it would keep them all.
"""

from typing import Any

import dask.array as da
from dask._task_spec import Alias, Task, TaskRef, convert_legacy_graph
from dask.base import clone_key, tokenize
from dask.core import flatten
from dask.graph_manipulation import checkpoint
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer

from ._chunking import chunk_limit


def reread(array: da.Array, after: da.Array) -> da.Array:
    """The same elements, from copies of the array's tasks that wait for `after`.

    `dask.graph_manipulation.bind` is meant for this, but leaves the references within `Task`s as they were.
    """
    if array.nbytes <= chunk_limit():
        return array
    graph = array.__dask_graph__()
    keys = graph.get_all_external_keys()
    layers = {name: convert_legacy_graph(dict(layer), keys) for name, layer in graph.layers.items()}
    nodes = {key: node for layer in layers.values() for key, node in layer.items()}
    # A task of another type, such as the barrier of a shuffle, has an identity that a copy would clash with.
    if any(isinstance(node, Task) and type(node) is not Task for node in nodes.values()):
        return array
    seed = tokenize(array.name, after.name)
    # Data that is already in memory, here or on the workers, is not copied.
    renamed = {key: clone_key(key, seed) for key, node in nodes.items() if isinstance(node, Task | Alias)}
    if not all(key in renamed for key in flatten(array.__dask_keys__())):
        return array
    gate = checkpoint(after)

    def copy(key: Any) -> Any:
        node = nodes[key]
        if moved := {needed: renamed[needed] for needed in node.dependencies if needed in renamed}:
            return node.substitute(moved, key=renamed[key])
        return Task(renamed[key], _first, node, TaskRef(gate.key))

    new_layers, dependencies = dict(gate.dask.layers), dict(gate.dask.dependencies)
    for name, layer in layers.items():
        tasks = {renamed[key]: copy(key) for key in layer if key in renamed}
        new_name, needed = clone_key(name, seed), graph.dependencies[name]
        new_layers[new_name] = MaterializedLayer(tasks, annotations=graph.layers[name].annotations)
        dependencies[new_name] = {gate.key, name, *needed, *(clone_key(each, seed) for each in needed)}
    graph = HighLevelGraph(new_layers, dependencies)
    return da.Array(graph, clone_key(array.name, seed), array.chunks, meta=array._meta)


def _first(value: Any, _: object) -> Any:
    return value

"""A second reading of a Dask array, for the next pass of a staged fold.

A scheduler keeps each chunk until its last use. If two passes shared chunks, it would keep them all.

Only the collection protocol and the task specification are used, which hold with and without query planning.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import dask
import dask.array as da
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import GraphNode, Task, TaskRef

from ._chunking import chunk_limit


def reread(array: da.Array, after: da.Array) -> da.Array:
    """The same elements, from copies of the array's tasks that wait for `after`.

    `dask.graph_manipulation.bind` is meant for this, but leaves the references within `Task`s as they were.
    """
    if array.size * array.dtype.itemsize <= chunk_limit():
        return array
    seed = tokenize(array.name, after.name)
    graph = HighLevelGraph.from_collections(f"foldwork-source-{seed}", {}, [array])
    nodes = dict(graph)
    # A task of another type, such as the barrier of a shuffle, has an identity that a copy would clash with.
    if any(isinstance(node, Task) and type(node) is not Task for node in nodes.values()):
        return array
    # Data that is already in memory, here or on the workers, is not copied.
    renamed = {key: _rename(key, seed) for key, node in nodes.items() if _is_work(key, node, nodes)}
    if not all(key in renamed for key in _keys(array)):
        return array

    gate = f"foldwork-gate-{seed}"
    waiting = {gate: Task(gate, _first, None, *map(TaskRef, _keys(after)))}
    gated = HighLevelGraph.from_collections(gate, waiting, [after])
    layers, dependencies = {**graph.layers, **gated.layers}, {**graph.dependencies, **gated.dependencies}
    for name, layer in graph.layers.items():
        tasks = {renamed[key]: _copy(key, nodes[key], renamed, gate) for key in layer if key in renamed}
        needed = graph.dependencies[name]
        layers[_rename(name, seed)] = MaterializedLayer(tasks, annotations=layer.annotations)
        dependencies[_rename(name, seed)] = {gate, name, *needed, *(_rename(each, seed) for each in needed)}

    # A collection can be rebuilt on another graph that has its keys.
    blank = da.empty(array.shape, dtype=array.dtype, chunks=array.chunks, name=f"foldwork-reread-{seed}")
    links = {new: renamed[old] for new, old in zip(_keys(blank), _keys(array), strict=True)}
    layers[blank.name] = MaterializedLayer(links)
    dependencies[blank.name] = {_rename(name, seed) for name in graph.layers}
    rebuild, arguments = blank.__dask_postpersist__()
    return rebuild(HighLevelGraph(layers, dependencies), *arguments)


def _keys(array: da.Array) -> Iterator[Any]:
    def flatten(keys: Any) -> Iterator[Any]:
        return (key for each in keys for key in flatten(each)) if isinstance(keys, list) else iter([keys])

    return flatten(array.__dask_keys__())


def _rename(key: Any, seed: str) -> Any:
    return (_rename(key[0], seed), *key[1:]) if isinstance(key, tuple) else f"{key}-{seed}"


def _is_among(node: object, keys: Mapping[Any, Any]) -> bool:
    parts = node if isinstance(node, tuple) else [node]
    return all(isinstance(part, str | int | float) for part in parts) and node in keys


def _is_work(key: Hashable, node: Any, nodes: Mapping[Any, Any]) -> bool:
    """A future stands in a graph as a reference to its own key."""
    if isinstance(node, GraphNode):
        return isinstance(node, Task) or bool(node.dependencies - {key})
    return dask.istask(node) or isinstance(node, list) or (_is_among(node, nodes) and node != key)


def _copy(key: Hashable, node: Any, renamed: Mapping[Any, Any], gate: str) -> Any:
    """A copy that reads other copies, or else waits for the gate. A task is an object or, of old, a tuple."""
    reads_copies = False

    def redirect(part: Any, new_key: Hashable = None) -> Any:
        nonlocal reads_copies
        if isinstance(part, GraphNode):
            moved = {needed: renamed[needed] for needed in part.dependencies if needed in renamed}
            reads_copies |= bool(moved)
            return part.substitute(moved, key=new_key) if moved else part
        if isinstance(part, TaskRef) and part.key in renamed:
            return TaskRef(redirect(part.key))
        if _is_among(part, renamed):
            reads_copies = True
            return renamed[part]
        return type(part)(map(redirect, part)) if type(part) in (tuple, list) else part

    copy = redirect(node, renamed[key])
    if reads_copies:
        return copy
    return Task(renamed[key], _first, node, TaskRef(gate)) if isinstance(node, GraphNode) else (_first, node, gate)


def _first(value: Any, *_: object) -> Any:
    return value

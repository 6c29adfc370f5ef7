"""From steps and wanted values to a graph.

The graph holds the steps, the wanted values and their ancestors, and nothing else. Edges come from three places: a
stage's inputs, a step's `after`, and file order. File order binds only around actions (an action waits for every step
before it, and the steps after it wait for the action), because stages that only read cannot tell their order.

A value read from the page is good until an action changes the page. So each stretch between two such actions, a
*round*, gets its own copy of every reading stage, and wanted values are read in the last round.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from afhttp.engine.catalogue import Catalogue
from afhttp.engine.stage import FailurePolicy, Stage
from afhttp.protocol.errors import AfhttpError


@dataclass(frozen=True)
class Step:
    id: str
    use: str
    after: tuple[str, ...] = ()
    on_failure: FailurePolicy | None = None


@dataclass(eq=False)
class Node:
    id: str
    stage: Stage
    on_failure: FailurePolicy
    inputs: list[list["Node"]]
    round: int | None
    """The round in which it reads the page, directly or through its inputs; None if it does not."""
    requires: frozenset[str]
    """The values that it cannot run without."""
    parents: list["Node"] = field(default_factory=list)
    children: list["Node"] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    nodes: list[Node]
    """In topological order."""
    steps: dict[str, Node]
    latest: dict[str, Node]
    """For each value, the node that gives it in the last round."""
    given: dict[str, Node]
    """The values that the run starts with. Their nodes never run."""


class _Compiler:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.nodes: list[Node] = []
        """Each comes after its parents, unless a step's `after` names a later step."""
        self.latest: dict[str, Node] = {}
        self.round_openers: list[Node] = []
        self.resolving: list[str] = []

    def provider(self, value: str) -> Node:
        if value in self.resolving:
            raise Cycle([*self.resolving[self.resolving.index(value) :], value])
        if value not in self.latest:
            self.resolving.append(value)
            stage = self.catalogue.giving(value)
            self.latest[value] = self.add(stage.name, stage, stage.on_failure)
            self.resolving.pop()
        return self.latest[value]

    def add(self, node_id: str, stage: Stage, on_failure: FailurePolicy) -> Node:
        inputs = [[self.provider(source) for source in need.sources] for need in stage.needs]
        parents = [node for sources in inputs for node in sources]
        reads = not stage.changes_page and (stage.page or any(parent.round is not None for parent in parents))
        requires = frozenset(filter(None, [stage.gives])).union(
            *(
                frozenset.intersection(*(node.requires for node in sources))
                for need, sources in zip(stage.needs, inputs, strict=True)
                if need.required
            )
        )
        node = Node(node_id, stage, on_failure, inputs, len(self.round_openers) if reads else None, requires)
        self.nodes.append(node)
        self.order(parents + (self.round_openers[-1:] if reads else []), node)
        return node

    def order(self, earlier: list[Node], node: Node) -> None:
        for parent in earlier:
            if parent not in node.parents:
                node.parents.append(parent)
                parent.children.append(node)

    def add_steps(self, steps: tuple[Step, ...]) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        last_action: list[Node] = []
        since_action: list[Node] = []
        for step in steps:
            stage = self.catalogue.named(step.use)
            node = nodes[step.id] = self.add(step.id, stage, step.on_failure or stage.on_failure)
            self.order(last_action + (since_action if stage.is_action else []), node)
            last_action, since_action = ([node], []) if stage.is_action else (last_action, [*since_action, node])
            if stage.changes_page:
                self.round_openers.append(node)
                self.latest = {value: giver for value, giver in self.latest.items() if giver.round is None}
        for step in steps:
            if unknown := [name for name in step.after if name not in nodes]:
                raise AfhttpError("invalid_pipeline", f"{step.id} comes after {unknown[0]}, which is not a stage here")
            self.order([nodes[name] for name in step.after], nodes[step.id])
        return nodes


class Cycle(AfhttpError):
    def __init__(self, path: list[str]) -> None:
        super().__init__("invalid_pipeline", f"the stages form a cycle: {' -> '.join(path)}")
        self.path = path


def _in_order(nodes: list[Node]) -> list[Node]:
    import networkx as nx  # It would add a quarter to a first fetch's imports.

    graph: nx.DiGraph[Node] = nx.DiGraph({node: node.children for node in nodes})
    try:
        return list(nx.topological_sort(graph))
    except nx.NetworkXUnfeasible:
        path = [edge[0].id for edge in nx.find_cycle(graph)]
        raise Cycle([*path, path[0]]) from None


@lru_cache(maxsize=256)
def compile_plan(
    catalogue: Catalogue, steps: tuple[Step, ...], wanted: tuple[str, ...], given: tuple[str, ...] = ()
) -> Plan:
    compiler = _Compiler(catalogue)
    sources = {value: replace(catalogue.giving(value), needs=(), page=None, when=None) for value in given}
    compiler.latest = {value: compiler.add(value, source, "fail") for value, source in sources.items()}
    given_nodes = dict(compiler.latest)
    step_nodes = compiler.add_steps(steps)
    for value in wanted:
        compiler.provider(value)
    nodes = _in_order(compiler.nodes) if any(step.after for step in steps) else compiler.nodes
    return Plan(nodes, step_nodes, compiler.latest, given_nodes)

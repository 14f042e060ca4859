"""A graph as the shapes and arrows of Graphviz."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from theano.gof.destroyhandler import destroyed_positions
from theano.gof.graph import Apply, Constant, Variable, ancestors
from theano.gof.subjects import Subject

Attributes: TypeAlias = dict[str, str]

#: The colour of each node whose op has one of these words in its name.
OP_COLOURS = {
    "GpuFromHost": "red",
    "HostFromGpu": "red",
    "Scan": "#f5e663",
    "Loop": "#f5e663",
    "IfElse": "#e9b3f0",
    "Shape": "#d9c7b0",
    "Elemwise": "#ffd7a8",
    "Fused": "#ffd7a8",
    "Subtensor": "#ffd0e0",
    "Alloc": "#c8e6e0",
}
_ROLE_COLOURS = {
    "input": "#8fdc8f",
    "shared": "#8fe3e3",
    "constant": "#d8f0d0",
    "output": "#8fb8f5",
    "unused": "#c8c8c8",
}
_SPECIAL = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "&": "&amp;"}


def quoted(text: object) -> str:
    """Return a string of the dot language that Graphviz shows as `text`."""
    characters = (_SPECIAL.get(c) or (c if c.isprintable() else "?") for c in str(text))
    return f'"{"".join(characters)}"'


class Style(NamedTuple):
    """The choices that ``pydotprint`` offers."""

    compact: bool = True
    with_ids: bool = False
    high_contrast: bool = True
    colours: Mapping[str, str] = OP_COLOURS
    max_label_size: int = 70
    names_alone: bool = False
    depth: int = -1


class Drawing:
    """The `shapes` of a subject's nodes and variables, and the `arrows` between their names."""

    def __init__(self, subject: Subject, style: Style, prefix: str = "n") -> None:
        self.subject, self.style, self._prefix = subject, style, prefix
        self.names: dict[Apply | Variable, str] = {}
        self.shapes: dict[str, Attributes] = {}
        self.arrows: list[tuple[str, str, Attributes]] = []
        self.clusters: dict[str, list[str]] = {}
        self._outputs, nodes = set(subject.outputs), self._near_nodes()
        self._used = {var for node in nodes for var in node.inputs}
        for position, node in enumerate(nodes):
            self._add_node(node, position)
        inputs = subject.fgraph.inputs if subject.fgraph else []
        for var in [*subject.outputs, *inputs]:
            self._source(var)
        for output, position in (subject.fgraph.update_mapping if subject.fgraph else {}).items():
            ends = self.names[subject.outputs[output]], self.names[inputs[position]]
            self.arrows.append(
                (*ends, {"label": "update", "style": "dashed", "constraint": "false"})
            )

    def _near_nodes(self) -> list[Apply]:
        if self.style.depth < 0:
            return self.subject.nodes()
        near, level = set(), {var.owner for var in self.subject.outputs}
        for _ in range(self.style.depth):
            near |= level
            level = {var.owner for node in level if node for var in node.inputs} - near
        return [node for node in self.subject.nodes() if node in near]

    def _add(
        self, item: Apply | Variable, shape: str, label: str, suffix: str, colour: str | None
    ) -> str:
        limit = max(self.style.max_label_size - len(suffix), 4)
        label = label if len(label) <= limit else label[: limit - 3] + "..."
        name = self.names[item] = f"{self._prefix}{len(self.names)}"
        self.shapes[name] = {"id": name, "shape": shape, "label": label + suffix}
        if colour:
            filled = {"style": "filled", "fillcolor": colour}
            self.shapes[name].update(filled if self.style.high_contrast else {"color": colour})
        return name

    def _add_node(self, node: Apply, position: int) -> None:
        op, subject = node.op, self.subject
        suffix = f" id={position}" if self.style.with_ids else ""
        if node in subject.seconds:
            suffix += f"\n{subject.seconds[node]:.2e}s, {subject.share(node):.1%}"
        words = f"{type(op).__name__} {op}"
        colour = next((c for word, c in self.style.colours.items() if word in words), None)
        name = self._add(node, "ellipse", str(op), suffix, colour)
        viewed = [k for positions in getattr(op, "view_map", {}).values() for k in positions]
        for k, var in enumerate(node.inputs):
            source = self._source(var)
            label = [str(k)] * (len(node.inputs) > 1) + [_type_text(var)] * (var not in self.names)
            colour = "red" if k in destroyed_positions(op) else "blue" if k in viewed else "black"
            self.arrows.append((source, name, {"label": ": ".join(label), "color": colour}))
        for k, var in enumerate(node.outputs):
            if var.name or not self.style.compact or self.role(var) != "result":
                number = {"label": str(k)} if len(node.outputs) > 1 else {}
                self.arrows.append((name, self._add_variable(var), number))

    def role(self, var: Variable) -> str:
        """Say what part `var` plays: a key of the table of colours, or "result"."""
        if var.owner is None:
            is_shared = hasattr(var, "container")
            return "constant" if isinstance(var, Constant) else "shared" if is_shared else "input"
        return "output" if var in self._outputs else "result" if var in self._used else "unused"

    def _add_variable(self, var: Variable) -> str:
        known = var.name or (str(var) if isinstance(var, Constant) else "")
        lines = [known] if var.name and self.style.names_alone else [known, _type_text(var)]
        suffix = f" id={len(self.names)}" if self.style.with_ids else ""
        colour = _ROLE_COLOURS.get(self.role(var))
        return self._add(var, "box", "\n".join(filter(None, lines)), suffix, colour)

    def _source(self, var: Variable) -> str:
        return (
            self.names.get(var)
            or (var.owner and self.names.get(var.owner))
            or self._add_variable(var)
        )

    def frame_branches(self, node: Apply) -> None:
        """Put a frame around what each branch of the conditional `node` needs, and both do."""
        otherwise, then = (
            {var.owner for var in ancestors(side) if var.owner}
            - {var.owner for var in ancestors(node.inputs[:1])}
            for side in node.op.branch_inputs(node) or ()
        )
        groups = {"then": then - otherwise, "else": otherwise - then, "both": then & otherwise}
        for title, members in groups.items():
            self.clusters[title] = [
                name
                for item, name in self.names.items()
                if (item if isinstance(item, Apply) else item.owner) in members
            ]

    def __str__(self) -> str:
        def listed(attributes: Attributes) -> str:
            return f"[{', '.join(f'{key}={quoted(value)}' for key, value in attributes.items())}]"

        font = {"fontname": "Helvetica"}
        lines = [f"node {listed({**font, 'fontsize': '12'})}"]
        lines += [f"edge {listed({**font, 'fontsize': '9'})}"]
        lines += [f"{name} {listed(attributes)}" for name, attributes in self.shapes.items()]
        lines += [f"{a} -> {b} {listed(attributes)}" for a, b, attributes in self.arrows]
        for title, names in self.clusters.items():
            lines.append(f"subgraph cluster_{title} {{ label={quoted(title)}; {' '.join(names)} }}")
        return "digraph G {\n" + _statements(lines) + "}\n"


def _statements(lines: Iterable[str]) -> str:
    return "".join(f"  {line};\n" for line in lines)


def _type_text(var: Variable) -> str:
    return re.sub(r"^TensorType\((.*)\)$", r"\1", str(var.type))


def render(drawing: Drawing, format: str) -> bytes:
    """Return the picture in one of Graphviz's formats, or its source if `format` is "raw"."""
    source = str(drawing).encode("utf-8", "replace")
    if format == "raw":
        return source
    if not re.fullmatch(r"\w[\w:.-]*", format):
        raise ValueError(f"{format!r} is not the name of a format, such as png, svg or pdf")
    program = shutil.which("dot")
    if program is None:
        raise RuntimeError("drawing a graph needs Graphviz, whose program dot is not on the PATH")
    done = subprocess.run([program, f"-T{format}"], input=source, capture_output=True)
    if done.returncode != 0:
        raise RuntimeError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout

"""``pydotprint``: a graph as a picture."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from theano.configdefaults import config
from theano.gof.cmodule import make_compiledir
from theano.gof.files import write_whole
from theano.gof.graph import Apply
from theano.gof.hints import FilePath
from theano.gof.laziness import is_conditional
from theano.gof.subjects import Subject, inner_subject, subject_of
from theano.printing.drawing import OP_COLOURS, Drawing, Style, render


class Image(bytes):
    """The bytes of a picture, which a notebook shows if they are SVG or PNG."""

    def _repr_svg_(self) -> str | None:
        return self.decode() if self.startswith(b"<?xml") else None

    def _repr_png_(self) -> bytes | None:
        return bytes(self) if self.startswith(b"\x89PNG") else None


def _path_for(outfile: FilePath | None, format: str) -> Path:
    if outfile is None:
        outfile = Path(make_compiledir(), f"theano.pydotprint.{config.device}")
    return Path(outfile if str(outfile).endswith(f".{format}") else f"{outfile}.{format}")


def _write(drawing: Drawing, path: Path, format: str, announce: bool, inner_too: bool) -> None:
    write_whole(path, render(drawing, format))
    if announce:
        print(f"The output file is available at {path}")
    for position, node in enumerate(drawing.subject.nodes() if inner_too else ()):
        if inner := inner_subject(node):
            name = f"{path.stem}_{type(node.op).__name__.lower()}_{position}{path.suffix}"
            _write(Drawing(inner, drawing.style), path.with_name(name), format, announce, True)


def _conditional(subject: Subject, asked: object) -> Apply:
    nodes = [node for node in subject.nodes() if is_conditional(node)]
    if isinstance(asked, Apply):
        nodes = [node for node in nodes if node is asked]
    if not nodes:
        raise ValueError("cond_highlight needs an ifelse node of the graph that is drawn")
    return nodes[-1]


def pydotprint(
    fct: object,
    outfile: FilePath | None = None,
    compact: bool = True,
    format: str = "png",
    with_ids: bool = False,
    high_contrast: bool = True,
    cond_highlight: Apply | bool | None = None,
    colorCodes: Mapping[str, str] | None = None,
    max_label_size: int = 70,
    scan_graphs: bool = False,
    var_with_name_simple: bool = False,
    print_output_file: bool = True,
    assert_nb_all_strings: int = -1,
    return_image: bool = False,
) -> Image | None:
    """Draw a function, a FunctionGraph, a node, a variable or a list of them, using Graphviz.

    :param outfile: the file, to which the format is added if it lacks that ending; by default,
        one in ``config.compiledir``.
    :param compact: leave out the intermediate variables that have no name.
    :param format: one of Graphviz's, or "raw" for the source in the dot language.
    :param with_ids: number the shapes; a node's number is its turn to run.
    :param high_contrast: colour the inside of a shape, and not its border.
    :param cond_highlight: an ifelse node, or True for the last one: frame its branches.
    :param colorCodes: a colour for the nodes whose op has each key in its name.
    :param scan_graphs: also draw each inner graph, in a file beside the first.
    :param var_with_name_simple: leave out the type of a variable that has a name.
    :param assert_nb_all_strings: unless negative, the number of shapes that there must be.
    :param return_image: return the picture instead of writing it.
    """
    subject, colours = (
        subject_of(fct, "pydotprint"),
        OP_COLOURS if colorCodes is None else colorCodes,
    )
    drawing = Drawing(
        subject,
        Style(compact, with_ids, high_contrast, colours, max_label_size, var_with_name_simple),
    )
    if cond_highlight:
        drawing.frame_branches(_conditional(subject, cond_highlight))
    if 0 <= assert_nb_all_strings != len(drawing.shapes):
        raise AssertionError(f"there are {len(drawing.shapes)} shapes, not {assert_nb_all_strings}")
    if return_image:
        return Image(render(drawing, format))
    _write(drawing, _path_for(outfile, format), format, print_output_file, scan_graphs)
    return None


def pydotprint_variables(
    vars: object,
    outfile: FilePath | None = None,
    format: str = "png",
    depth: int = -1,
    high_contrast: bool = True,
    colorCodes: Mapping[str, str] | None = None,
    max_label_size: int = 50,
    var_with_name_simple: bool = False,
) -> None:
    """The same as `pydotprint` without `compact`, for the nodes within `depth` steps of `vars`."""
    colours = OP_COLOURS if colorCodes is None else colorCodes
    style = Style(False, False, high_contrast, colours, max_label_size, var_with_name_simple, depth)
    drawing = Drawing(subject_of(vars, "pydotprint_variables"), style)
    _write(drawing, _path_for(outfile, format), format, True, False)

"""A type and some ops with no meaning, for testing graphs apart from tensors."""

from theano import gof


class Toy(gof.Op):
    __props__ = ("name",)

    def __init__(self, name, **maps):
        self.name = name
        vars(self).update(maps)

    def make_node(self, *inputs):
        return gof.Apply(self, inputs, [gof.generic()])

    def __str__(self):
        return self.name


f, g, h = Toy("f"), Toy("g"), Toy("h")
view, destroy = Toy("view", view_map={0: [0]}), Toy("destroy", destroy_map={0: [0]})


def variables(names="xyz"):
    return [gof.generic(name) for name in names]


def graph_of(build, *features):
    """Return the FunctionGraph, not a copy, of ``build(x, y)``."""
    inputs = variables("xy")
    outputs = build(*inputs)
    outputs = outputs if isinstance(outputs, list) else [outputs]
    return gof.FunctionGraph(inputs, outputs, features, clone=False)

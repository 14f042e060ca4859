"""The libraries that ``Context.library`` may be asked for."""

from theano.gpu.drivers.cublas import Blas
from theano.gpu.drivers.cudnn import Dnn
from theano.gpu.drivers.cufft import Fft
from theano.gpu.drivers.cusolver import Solver
from theano.gpu.drivers.nccl import Nccl
from theano.gpu.drivers.vendor import Library

LIBRARIES: dict[str, type[Library]] = {
    "blas": Blas,
    "dnn": Dnn,
    "fft": Fft,
    "solver": Solver,
    "nccl": Nccl,
}

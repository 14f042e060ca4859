"""Training on several processes or machines, through MPI. Importing this joins the job."""

from theano.distributed.collectives import (
    allreduce as allreduce,
    average_gradients as average_gradients,
    broadcast as broadcast,
    synchronize as synchronize,
)
from theano.distributed.job import rank as rank, shard as shard, size as size

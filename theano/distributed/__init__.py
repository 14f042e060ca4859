"""Training on several processes or machines, through MPI. Importing this joins the job."""

from theano.distributed.collectives import allreduce, average_gradients, broadcast, synchronize
from theano.distributed.job import rank, shard, size

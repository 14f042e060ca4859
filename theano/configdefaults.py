"""Every flag of ``theano.config``, with its type, default and meaning."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import platform
import re
import shutil
import struct
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from theano import system
from theano.configparser import (
    AddConfigVar,
    BoolParam,
    ConfigParam,
    EnumStr,
    FloatParam,
    IntParam,
    StrParam,
    config,
    report_unknown_settings,
)
from theano.version import version

__all__ = ["config"]

ELEMWISE_MINSIZE = 200000
INERT = "Accepted, and has no effect."
STORAGE_KINDS = ("initial", "previous", "c_contiguous", "f_contiguous", "strided", "wrong_size")
_SETERR = ("ignore", "warn", "raise", "call", "print", "log")
_TEST_VALUES = ("off", "ignore", "warn", "raise", "pdb")


def local_bitwidth() -> int:
    """Return the bits of a pointer."""
    return 8 * struct.calcsize("P")


def python_int_bitwidth() -> int:
    """Return the bits of a C ``long``."""
    return 8 * struct.calcsize("l")


_COMPILEDIR_KEYS = {
    "platform": f"{platform.system()}-{platform.release()}",
    "short_platform": platform.system(),
    "processor": platform.machine(),
    "python_version": platform.python_version(),
    "python_bitwidth": local_bitwidth(),
    "python_int_bitwidth": python_int_bitwidth(),
    "theano_version": version,
    "numpy_version": np.__version__,
    "gxx_version": "any",
    "hostname": platform.node(),
    "device": "cpu",
}


def thread_count() -> int:
    """Return ``OMP_NUM_THREADS`` if it is set, or else the cores this process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    return usable_cores()


def usable_cores() -> int:
    """Return the number of cores that this process may run on, within its CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cpu_quota() or sys.maxsize)


@functools.cache
def cpu_quota(groups: str = "/proc/self/cgroup", root: str = "/sys/fs/cgroup") -> int | None:
    """Return how many cores' worth of time the control groups of this process allow, if limited."""
    quotas = []
    try:
        lines = Path(groups).read_text(errors="replace").splitlines()
    except OSError:
        return None
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        # Each ancestor limits too. In a container, the root is often the process's own group.
        for part in (Path(group.lstrip("/")), *Path(group.lstrip("/")).parents):
            folder = Path(root, "cpu" if controllers else "", part)
            with contextlib.suppress(OSError, ValueError):  # no such group, or "max"
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                quotas += [-(-quota // period)] * (quota > 0)
    return min(quotas, default=None)


def _device(value: str) -> str:
    if not re.fullmatch(r"(cpu|(gpu|cuda)\d*|opencl\d+:\d+)?", value):
        raise ValueError("expected cpu, gpu, gpuN, cuda, cudaN or openclP:D")
    return value


def _no_contexts(value: object) -> str:
    if value:
        raise ValueError(
            "a process computes on one device; set the flag device, and see theano.distributed "
            "for several"
        )
    return ""


def _compiledir_format(value: str) -> str:
    try:
        value % _COMPILEDIR_KEYS
    except KeyError as error:
        raise ValueError(f"{error} is not one of {', '.join(_COMPILEDIR_KEYS)}") from None
    return value


def _default_compiledir() -> str:
    name = re.sub(r"[()\s,]+", "_", config.compiledir_format % _COMPILEDIR_KEYS)
    return os.path.join(config.base_compiledir, name)


def checked_storage_kinds(value: str) -> str:
    """Return `value` if it lists only `STORAGE_KINDS` and ALL, joined by colons."""
    for kind in filter(None, value.split(":")):
        if kind not in (*STORAGE_KINDS, "ALL"):
            raise ValueError(f"{kind!r} is not one of {', '.join(STORAGE_KINDS)} or ALL")
    return value


def _words(value: object) -> str:
    if "\0" in str(value):
        raise ValueError("it holds a null character")
    system.split_words(str(value))  # refuses a quote that is never closed
    return str(value)


def _compiler(value: object) -> str:
    return str(value) if os.path.isfile(str(value)) else _words(value)


def _path(value: str | os.PathLike[str]) -> str:
    if "\0" in os.fspath(value):
        raise ValueError("it holds a null character")
    return os.path.abspath(os.path.expanduser(value))


def find_program(name: str) -> str | None:
    """Return the path of a program. ``zig`` is that of the extra ``compiler``, if it is there."""
    if name == "zig" and (spec := importlib.util.find_spec("ziglang")) and spec.origin:
        return shutil.which(name, path=os.path.dirname(spec.origin)) or shutil.which(name)
    return shutil.which(name)


_COMPILERS = {"darwin": ("clang++", "g++", "zig"), "win32": ("zig", "g++")}
_APPLE_TOOLS = (
    "/Library/Developer/CommandLineTools/usr/bin/clang",
    "/var/db/xcode_select_link",
    "/Applications/Xcode.app",
)


def _is_stand_in(path: str) -> bool:
    """Without Apple's tools, the compilers in /usr/bin only offer to install them."""
    if sys.platform != "darwin" or os.path.dirname(path) != "/usr/bin":
        return False
    return not any(map(os.path.exists, [*_APPLE_TOOLS, os.environ.get("DEVELOPER_DIR", "")]))


class _CompilerParam(ConfigParam):
    #: Whether the user named no compiler, and none was found.
    is_missing = False

    def __init__(self) -> None:
        super().__init__(self._find, _compiler)

    def _find(self) -> str:
        paths = map(find_program, _COMPILERS.get(sys.platform, ("g++", "clang++", "c++", "zig")))
        found = next((path for path in paths if path and not _is_stand_in(path)), "")
        self.is_missing = not found
        return found


CXX = _CompilerParam()


def _fixed(param: ConfigParam) -> ConfigParam:
    param.allow_override = False
    return param


def _count(default: int) -> ConfigParam:
    return IntParam(default, lambda value: value >= 0)


_FLAGS: list[tuple[str, ConfigParam, str]] = [
    ("compat", EnumStr("0.7", "1.0"), "Which release to follow where the two disagree."),
    ("floatX", EnumStr("float64", "float32", "float16"), "The default floating-point dtype."),
    (
        "warn_float64",
        EnumStr("ignore", "warn", "raise", "pdb"),
        "What to do when a float64 tensor variable is created.",
    ),
    (
        "cast_policy",
        EnumStr("custom", "numpy+floatX"),
        "How Python numbers get a dtype: the smallest that holds them, or NumPy's choice.",
    ),
    (
        "int_division",
        EnumStr("int", "floatX", "raise"),
        "What the Python 2 operator __div__ does with two integers.",
    ),
    (
        "device",
        _fixed(ConfigParam("cpu", _device)),
        "Where to compute: cpu, gpu, gpuN, cuda, cudaN or openclP:D.",
    ),
    ("force_device", _fixed(BoolParam(False)), "Fail, not warn, if the device is unavailable."),
    (
        "init_gpu_device",
        _fixed(ConfigParam("", _device)),
        "A device to start, but not to move graphs to.",
    ),
    ("print_active_device", BoolParam(True), "Name the device on stderr when it is started."),
    (
        "assert_no_cpu_op",
        EnumStr("ignore", "warn", "raise", "pdb"),
        "What to do if, with a GPU, the CPU computes an array of floats.",
    ),
    ("cuda.root", StrParam(""), "A CUDA toolkit, whose libraries are used instead of the wheels'."),
    ("cuda.tf32", BoolParam(False), "Let products and convolutions round float32 to ten bits."),
    ("cuda.graphs", BoolParam(True), "Replay the launches of a call as a CUDA graph."),
    ("nvcc.flags", StrParam(""), "Further options for compiling kernels, as nvcc would take them."),
    ("nvcc.fastmath", BoolParam(False), "Let kernels trade accuracy for speed."),
    ("dnn.enabled", EnumStr("auto", "True", "False", "no_check"), "Whether to use cuDNN."),
    ("dnn.base_path", StrParam(""), "The folder of cuDNN, which holds lib64."),
    ("dnn.library_path", StrParam(""), "A folder with cuDNN, cuBLAS or cuFFT."),
    (
        "dnn.conv.algo_fwd",
        StrParam("guess_once"),
        "cuDNN's convolution: guess_once, time_once, or one such as small, fft or winograd.",
    ),
    ("dnn.conv.algo_bwd_data", StrParam("guess_once"), "The same for the images' gradient."),
    ("dnn.conv.algo_bwd_filter", StrParam("guess_once"), "The same for the filters' gradient."),
    (
        "dnn.conv.precision",
        EnumStr("as_input_f32", "as_input", "float16", "float32", "float64"),
        "The least precision of a convolution's sums on a device. It is never below float32.",
    ),
    (
        "deterministic",
        EnumStr("default", "more", "less"),
        "With more, a GPU's methods are never timed. With less, cuDNN may add in any order.",
    ),
    (
        "contexts",
        ConfigParam("", _no_contexts),
        "Must be empty: a process computes on one device.",
    ),
    ("mode", StrParam("Mode"), "The default mode. Mode means the flags linker and optimizer."),
    (
        "linker",
        EnumStr("cvm", "cvm_nogc", "vm", "vm_nogc", "c|py", "c|py_nogc", "c", "py"),
        "The linker of the default mode.",
    ),
    (
        "optimizer",
        EnumStr("fast_run", "fast_compile", "merge", "None", "stabilize", "o1", "o2", "o3", "o4"),
        "The optimizer of the default mode.",
    ),
    ("optimizer_excluding", _fixed(StrParam("")), "Tags, joined by ':', to leave out."),
    ("optimizer_including", _fixed(StrParam("")), "Tags, joined by ':', to add."),
    ("optimizer_requiring", _fixed(StrParam("")), "Tags, joined by ':', that rewrites must have."),
    ("optimizer_verbose", BoolParam(False), "Print each replacement that the optimizer makes."),
    (
        "optdb.max_use_ratio",
        FloatParam(8),
        "Stop a pass whose rewrite fires more often than this, per node: it is looping.",
    ),
    ("tensor.local_elemwise_fusion", BoolParam(True), "Fuse elementwise steps into one loop."),
    (
        "second_tier",
        EnumStr("hot", "eager", "off"),
        "When to compile small steps for their shapes: once they are hot, in the background; "
        "at the third call, waiting for the compiler; or never. Results are the same.",
    ),
    (
        "on_opt_error",
        EnumStr("warn", "raise", "pdb", "ignore"),
        "What to do when a rewrite raises.",
    ),
    ("on_shape_error", EnumStr("warn", "raise"), "What to do when an infer_shape raises."),
    (
        "on_unused_input",
        EnumStr("raise", "warn", "ignore"),
        "What to do when a function does not use one of its inputs.",
    ),
    ("allow_gc", BoolParam(True), "Free each large intermediate result after its last use."),
    ("openmp", BoolParam(lambda: thread_count() > 1), "Split large operations over threads."),
    (
        "openmp_elemwise_minsize",
        _count(ELEMWISE_MINSIZE),
        "The fewest elements for a loop to use threads. At the default, costly loops need fewer.",
    ),
    (
        "compute_test_value",
        EnumStr(*_TEST_VALUES),
        "Evaluate each op on tag.test_value as it is applied; what to do if an input has none.",
    ),
    ("compute_test_value_opt", EnumStr(*_TEST_VALUES), "The same, while optimizing."),
    ("exception_verbosity", EnumStr("low", "high"), "With high, errors print the node's graph."),
    ("traceback.limit", IntParam(7), "Frames of user code kept per variable; -1 keeps all."),
    ("unpickle_function", BoolParam(True), "If False, pickled functions load as None."),
    ("cxx", CXX, "The C++ compiler; zig is that of the extra. If empty, nothing is compiled."),
    ("gcc.cxxflags", ConfigParam("", _words), "Further arguments for the compiler."),
    (
        "blas.ldflags",
        ConfigParam("", _words),
        "-L and -l arguments that name a BLAS to use for SciPy's.",
    ),
    ("nocleanup", BoolParam(False), "Keep the folders in which code was compiled."),
    ("check_input", BoolParam(True), "Check the inputs of users' C ops."),
    ("cmodule.warn_no_version", BoolParam(False), "Warn about C ops that cannot be cached."),
    ("cmodule.remove_gxx_opt", BoolParam(False), "Compile without optimization."),
    ("cmodule.debug", BoolParam(False), "Compile with debugging symbols."),
    ("cmodule.compilation_warning", BoolParam(False), "Show the compiler's warnings."),
    (
        "cmodule.max_cache_size",
        IntParam(1024, lambda value: value > 0),
        "The most MiB of compiled code to keep. What was used longest ago goes first.",
    ),
    (
        "base_compiledir",
        _fixed(ConfigParam(system.CACHE_FOLDER, _path)),
        "The parent of compiledir.",
    ),
    (
        "compiledir_format",
        _fixed(
            ConfigParam(
                "compiledir_%(short_platform)s-%(processor)s-%(python_version)s-%(python_bitwidth)s",
                _compiledir_format,
            )
        ),
        f"The name of compiledir. Keys: {', '.join(_COMPILEDIR_KEYS)}.",
    ),
    ("compiledir", _fixed(ConfigParam(_default_compiledir, _path)), "Where code is cached."),
    ("numpy.seterr_all", _fixed(EnumStr(*_SETERR, "None")), "Given to numpy.seterr on import."),
    *[
        (f"numpy.seterr_{kind}", _fixed(EnumStr("None", *_SETERR)), f"seterr_all, for {kind} only.")
        for kind in ("divide", "over", "under", "invalid")
    ],
    (
        "tensor.cmp_sloppy",
        IntParam(0, lambda value: value in (0, 1, 2)),
        "From 0 to 2: how loosely the test helper assert_allclose compares.",
    ),
    ("unittests.rseed", StrParam("666"), "The seed of the test helpers, or random."),
    ("print_test_value", BoolParam(False), "The repr of a variable also shows its test value."),
    ("profile", BoolParam(False), "Profile every function, and report when Python ends."),
    ("profile_memory", BoolParam(False), "Profiles also measure memory, which slows the calls."),
    ("profile_optimizer", BoolParam(False), "Profiles also list each stage and rewrite."),
    ("profiling.time_thunks", BoolParam(True), "Time each node, and not only whole calls."),
    ("profiling.ignore_first_call", BoolParam(False), "Reset a profile after the first call."),
    ("profiling.n_apply", _count(20), "The most nodes in each table of a profile."),
    ("profiling.n_ops", _count(20), "The most ops, classes or rewrites in each table."),
    ("profiling.output_line_width", _count(512), "Where the lines of those tables are cut."),
    ("profiling.min_memory_size", _count(1024), "The fewest bytes of a result worth listing."),
    ("profiling.min_peak_memory", BoolParam(False), "Search the orders for the lowest peak."),
    ("profiling.debugprint", BoolParam(False), "End a profile with the function's graph."),
    ("profiling.destination", StrParam("stderr"), "stderr, stdout, or a file for the reports."),
    ("ProfileMode.profile_memory", BoolParam(False), "ProfileMode also measures memory."),
    ("ProfileMode.n_apply_to_print", _count(15), "The most nodes that ProfileMode lists."),
    ("ProfileMode.n_ops_to_print", _count(20), "The most ops that ProfileMode lists."),
    (
        "DebugMode.patience",
        IntParam(10, lambda value: value > 0),
        "How often to optimize a graph, to see that the result is always the same.",
    ),
    ("DebugMode.check_c", BoolParam(True), "Run the C code of each op."),
    ("DebugMode.check_py", BoolParam(True), "Run perform too where there is C code, and compare."),
    ("DebugMode.check_finite", BoolParam(True), "Refuse NaN and infinities."),
    (
        "DebugMode.check_strides",
        IntParam(1, lambda value: value in (0, 1, 2)),
        "If a user's C and perform give different strides: 0 accepts, 1 warns, 2 raises.",
    ),
    (
        "DebugMode.check_preallocated_output",
        ConfigParam("", checked_storage_kinds),
        f"The kinds of old output memory to try, joined by ':': {', '.join(STORAGE_KINDS)} or ALL.",
    ),
    (
        "DebugMode.check_preallocated_output_ndim",
        IntParam(4, lambda value: value > 0),
        "Over how many of the last axes strided tries every combination of steps.",
    ),
    (
        "DebugMode.warn_input_not_reused",
        BoolParam(True),
        "Warn if a user's op declares a view or an overwrite, and returns new memory.",
    ),
    ("NanGuardMode.nan_is_error", BoolParam(True), "NanGuardMode looks for NaN."),
    ("NanGuardMode.inf_is_error", BoolParam(True), "NanGuardMode looks for infinities."),
    ("NanGuardMode.big_is_error", BoolParam(True), "NanGuardMode looks for values beyond 1e10."),
    ("NanGuardMode.action", EnumStr("raise", "warn", "pdb"), "What it does when it finds one."),
]

_OLD_WARNINGS = """
    argmax_pushdown_bug gpu_set_subtensor1 gpusum_01_011_0111_bug identify_1pexp_bug
    inc_set_subtensor1 inc_subtensor1_opt reduce_join round signal_conv2d_interface
    subtensor_merge_bug sum_div_dimshuffle_bug sum_sum_bug vm_gc_bug
"""
# Flags of earlier releases that still load, with their defaults, by the reason that none is needed.
_INERT_FLAGS: dict[str, dict[str, object]] = {
    "These warnings were about faults and changes of the original's releases.": {
        "warn.ignore_bug_before": _fixed(StrParam("0.6")),
        **{f"warn.{name}": False for name in _OLD_WARNINGS.split()},
    },
    "Pickles never hold test values.": {"pickle_test_value": True},
    "A function is always compiled again when it is loaded.": {
        "reoptimize_unpickled_function": True
    },
    "There is one check for cycles, and it is exact.": {"cycle_detection": "regular"},
    "A branch that is not taken is never run.": {"vm.lazy": "None"},
    "Loops bring their own vectorised functions.": {"lib.amdlibm": False},
    "The cache has no lock to wait for.": {"compile.wait": 5, "compile.timeout": 120},
    "No compiled code is linked to Python's framework.": {"cmodule.mac_framework_link": False},
    "The cache has no index to load, and is trimmed by cmodule.max_cache_size.": {
        "cmodule.preload_cache": False,
        "cmodule.age_thresh_use": 2073600,
    },
    "It tuned a rewrite that only the original has.": {
        "experimental.local_alloc_elemwise": True,
        "experimental.local_alloc_elemwise_assert": True,
        "gpu.local_elemwise_fusion": True,
        "tensor.insert_inplace_optimizer_validate_nb": -1,
    },
    "Optimized graphs are not stored.": {"cache_optimizations": False},
    "The flag profile reports on every function.": {"print_global_stats": False},
    "The BLAS is held to one thread while ours run.": {"blas.check_openmp": True},
    "MRG_RandomStreams is always there.": {"experimental.mrg": False},
    "A saved GPU array always loads on the CPU.": {"experimental.unpickle_gpu_on_cpu": False},
    "Linear algebra does not use MAGMA.": {
        "magma.enabled": False,
        "magma.include_path": "",
        "magma.library_path": "",
    },
    "The tags of the mode say which methods conv_meta times.": {
        "metaopt.optimizer_excluding": "",
        "metaopt.optimizer_including": "",
        "metaopt.verbose": 0,
    },
    "What a rewrite makes always inherits the trace of what it replaces.": {
        "check_stack_trace": "off",
        "traceback.compile_limit": 0,
    },
    "A convolution always checks its hints against the data.": {"conv.assert_shape": False},
    "CTC is built in.": {"ctc.root": ""},
    "A loop manages its own memory; DebugMode checks its steps.": {
        "scan.debug": False,
        "scan.allow_output_prealloc": True,
        "scan.allow_gc": False,
    },
    "The CUDA driver always shares its context with PyCUDA.": {"pycuda.init": False},
    "Memory on a device is allocated when it is needed.": {
        "gpuarray.preallocate": 0.0,
    },
    "A device has one stream, and its kernels are cached in compiledir.": {
        "gpuarray.cache_path": "",
        "gpuarray.sched": "default",
        "gpuarray.sync": False,
        "gpuelemwise.sync": True,
        "gpuarray.single_stream": True,
    },
    "Nothing is compiled against NVIDIA's libraries; dnn.library_path says where they are.": {
        "dnn.include_path": "",
        "dnn.bin_path": "",
        "cuda.include_path": "",
        "cublas.lib": "cublas",
        "nvcc.compiler_bindir": "",
    },
    "The flags dnn.conv.algo_fwd, algo_bwd_data and algo_bwd_filter replaced it.": {
        "dnn.conv.algo_bwd": "",
        "dnn.conv.workmem": "small",
        "dnn.conv.workmem_bwd": "",
    },
}


def _declare_flags() -> None:
    for name, param, doc in _FLAGS:
        AddConfigVar(name, doc, param)
    makers: dict[type, Callable[..., ConfigParam]] = {
        bool: BoolParam,
        int: IntParam,
        float: FloatParam,
        str: StrParam,
    }
    for reason, flags in _INERT_FLAGS.items():
        for name, default in flags.items():
            param = default if isinstance(default, ConfigParam) else makers[type(default)](default)
            AddConfigVar(name, f"{INERT} {reason}", param)
    report_unknown_settings()


def _apply_flags() -> None:
    for kind in ("all", "divide", "over", "under", "invalid"):
        action = getattr(config.numpy, f"seterr_{kind}")
        if action != "None":
            np.seterr(**{kind: action})


_declare_flags()
_apply_flags()

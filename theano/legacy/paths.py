"""Where the names of Theano 0.6 to 1.0.5 and of Theano-PyMC 1.1.2 are now.

A row is a module, and the sources of the names that it lacks; a module that does not exist is made
of its row. Sources are parted by ``;``. Each is a home, for all of its names, or ``home: names``,
where a name may be ``old=new``, and ``old=*`` is the home itself. A home lies within ``theano``
unless it begins with ``^``, and ``home/key`` is an entry of its ``MODULES``.
"""

_CUDA_PARTS = "basic_ops blas dnn fftconv nnet opt rng_curand type var"
_GPU_PARTS = """
    basic_ops blas ctc dnn elemwise fft fp16_help linalg neighbours nnet opt subtensor type
"""
#: These have nothing to add, but a reason for what they lack.
_PLAIN = """
    compile.builders compile.debugmode compile.io compile.mode compile.monitormode
    compile.profilemode configdefaults d3viz.d3viz d3viz.formatting gof.compilelock
    gof.destroyhandler gof.fg gof.optdb gof.sched gof.toolbox ifelse link link.c misc misc.pkl_utils
    sandbox sandbox.multinomial scan_module tensor.nlinalg tensor.nnet.Conv3D tensor.nnet.bn
    tensor.nnet.abstract_conv tensor.nnet.conv tensor.nnet.corr tensor.random tensor.signal.conv
    tensor.signal.pool tensor.tests tensor.type tensor.type_other tensor.var tests.unittest_tools
    typed_list typed_list.basic
"""
_CORE = ": gof printing compile scalar tensor theano; gof: Apply Constant Op Type Variable"
_GPU_STATE = "gpu.presence: cuda_available=is_there cuda_enabled=is_there pygpu_activated=is_there"


def _gpu_package(package: str, home: str, parts: str) -> dict[str, str]:
    rows = {f"{package}.{part}": f"{home}/{part}" for part in parts.split()}
    return {package: "; ".join([*rows.values(), _GPU_STATE, "gpu: use"]), **rows}


def _same(source: str, modules: str) -> dict[str, str]:
    """Return a row for each of `modules`. In `source`, ``{}`` is the last part of its path."""
    return {path: source.format(path.rpartition(".")[2]) for path in modules.split()}


PATHS: dict[str, str] = {
    **_same("", _PLAIN),
    "": """gof: DualLinker LocalLinker=Linker OpenMPOp object2 opt toolbox; compile: FunctionMaker
        SharedVariable predefined_linkers predefined_modes predefined_optimizers""",
    "tensor.loops.program": "codegen.program; codegen.program: Literal=Number",
    "version": "version: short_version=version full_version=version",
    "utils": "gof.utils; legacy.bridges",
    "configparser": "configsources: TheanoConfigWarning=ConfigWarning",
    "breakpoint": "tests.breakpoint",
    "printing": """printing.formula: FunctionPrinter OperatorPrinter PatternPrinter PPrinter;
        printing.summaries; gof.tree: char_from_number=letters""",
    "gradient": """gradient.barriers: consider_constant_=consider_constant zero_grad_=zero_grad
        disconnected_grad_=disconnected_grad undefined_grad_=undefined_grad""",
    # Python 2 and 3
    "compat": """legacy.bridges; ^builtins: izip=zip imap=map ifilter=filter next all any bin;
        ^collections: OrderedDict Counter defaultdict deque; ^functools: partial; ^io: BytesIO;
        ^collections.abc: Callable Iterable Mapping MutableMapping DictMixin=MutableMapping;
        ^itertools: combinations product; ^operator: operator_div=truediv""",
    **_same("compat", "compat.python2x gof.python25"),
    "compat.six": """legacy.bridges; ^io: BytesIO StringIO; ^sys: MAXSIZE=maxsize; ^builtins: next
        advance_iterator=next callable print_=print exec_=exec text_type=str binary_type=bytes
        u=str; ^functools: wraps""",
    "compat.six.moves": """^builtins: builtins=* filter input map range xrange=range zip;
        ^configparser: configparser=*; ^copyreg: copyreg=*; ^pickle: cPickle=*; ^queue: queue=*;
        ^io: StringIO cStringIO=StringIO; ^functools: reduce; ^itertools: zip_longest""",
    "misc.frozendict": "legacy.bridges: frozendict FrozenOrderedDict=frozendict",
    "misc.may_share_memory": "legacy.bridges: may_share_memory",
    "misc.ordered_set": "legacy.bridges: OrderedSet",
    "misc.safe_asarray": "tensor.utils: _asarray",
    "misc.strutil": "legacy.bridges: render_string",
    # Graphs
    "gof": """^builtins: object2=object; gof.opt: NavigatorOptimizer; gof.optdb: LocalGroupDB;
        gof.cop: HideC; gof.toolbox: NoOutputFromInplace; gof.wraplinker: DualLinker;
        gof.link: LocalLinker=Linker; gof.graph: view_roots; legacy.bridges: hashtype""",
    "gof.cc": """gof.link: CLinker OpWiseCLinker; gof.wraplinker: DualLinker;
        gof.utils: hash_from_code hash_from_file""",
    "gof.cmodule": "legacy.bridges: get_lib_extension; gof.compiler: MissingGXX=CompileError",
    "gof.compiledir": "configdefaults: local_bitwidth python_int_bitwidth",
    "gof.graph": """gof.compare: equal_computations is_same_graph; legacy.walks: view_roots;
        gradient.route: io_connection_pattern=connection_pattern""",
    "gof.link": "gof.wraplinker: WrapLinker WrapLinkerMany; gof.link: LocalLinker=Linker",
    "gof.null_type": "gradient.markers: NullType; legacy.walks: null_type",
    "gof.op": "gof.cop: COp OpenMPOp",
    "gof.opt": """gof.patterns: OpRemove OpSub PatternSub pre_greedy_local_optimizer;
        gof.trace: check_stack_trace copy_stack_trace; gof.compare: is_same_graph_with_merge""",
    "gof.type": "gof.c_types: CDataType CEnumType EnumList EnumType",
    "gof.utils": """gof.trace: add_tag_trace simple_extract_stack
        get_variable_trace_string=creation_site; gof.utils: ValidatingScratchpad=Scratchpad
        from_return_values=as_list; ^collections: hist=Counter;
        legacy.bridges: hashtype unique; ^builtins: object2=object MetaObject=object""",
    "gof.vm": "gof.link: VM_Linker; gof.vm: Loop=PythonVM",
    # The same, as Theano-PyMC spells them
    "graph": "gof",
    "graph.basic": """legacy.walks: ancestors applys_between graph_inputs orphans_between
        vars_between walk; gof.graph""",
    "graph.op": "gof.op: COp=Op get_test_values=get_debug_values; gof.cop: ExternalCOp=COp; gof.op",
    "graph.opt": "gof.opt: GlobalOptimizer=Optimizer; gof.opt",
    "graph.toolbox": "gof.compare: is_same_graph is_same_graph_with_merge; gof.toolbox",
    "graph.type": "gof.type: CType=Type; gof.type",
    "graph.utils": "gof.op: TestValueError; gof.utils",
    **_same("gof.{}", "graph.destroyhandler graph.fg graph.null_type graph.optdb graph.sched"),
    **_same("gof.{}", "graph.params_type compile.compilelock"),
    "link.basic": "gof.link",
    "link.c.basic": "gof.cc: CLinker DualLinker OpWiseCLinker",
    "link.c.cmodule": "gof.cmodule",
    "link.c.interface": "gof.type: CLinkerObject CLinkerType; gof.op: CLinkerOp; gof: HideC",
    "link.vm": "gof.link: VMLinker=VM_Linker; gof.vm",
    # Functions
    "compile": """compile.function: rebuild_collect_shared; gof.compilelock: compilelock=*;
        tensor.shape: Rebroadcast Shape Shape_i SpecifyShape shape specify_shape; compile.mode""",
    "compile.function.pfunc": "compile.pfunc",
    "compile.function.types": "compile.function_module",
    "compile.function_module": """compile.maker: FunctionMaker UnusedInputError;
        compile.copies: deep_copy_op view_op""",
    "compile.nanguardmode": "compile.monitormode: contains_inf contains_nan; gof.utils: flatten",
    "compile.profiling": "compile.profiling: ScanProfileStats=ProfileStats",
    "compile.ops": """compile.copies; compile.from_function; compile.type_code;
        tensor.shape: Rebroadcast Shape Shape_i SpecifyShape shape shape_i specify_shape""",
    "compile.pfunc": "compile.function: pfunc rebuild_collect_shared; compile.io: In Param",
    # Scalars
    "scalar": f"""scalar.rules; {_CORE};
        legacy.op_classes: inopenrange inclosedrange mod_check;
        gradient: DisconnectedType grad_undefined;
        scalar.logic: ScalarMaximum=Maximum ScalarMinimum=Minimum
        scalar_maximum=maximum scalar_minimum=minimum LogicalComparison=Comparison""",
    "scalar.basic": "scalar; scalar.rules",
    "scalar.basic_scipy": "scalar.special",
    "scalar.sharedvar": """tensor.sharedvar: ScalarSharedVariable shared=tensor_constructor""",
    # Tensors
    "tensor.basic": "tensor",
    "tensor": f"""{_CORE}; scalar: scal=* int32; tensor.var: constant_or_value=constant;
        ^builtins: AdvancedIndexingError=TypeError AdvancedBooleanIndexingError=TypeError;
        legacy.op_classes: AdvancedBooleanIncSubtensor Diag Diagonal
        AdvancedBooleanSubtensor mod_check _allclose; tensor: isnan_=isnan isinf_=isinf;
        tensor.static: EmptyConstantError=NotScalarConstantError; tensor.products: dense_dot=dot;
        tensor.rewrites.shapes: ShapeError; tensor.joining: join_=join; tensor.subtensor:
        advanced_subtensor advanced_inc_subtensor advanced_set_subtensor get_idx_list
        advanced_boolean_subtensor=advanced_subtensor get_canonical_form_slice
        advanced_boolean_inc_subtensor=advanced_inc_subtensor
        advanced_boolean_set_subtensor=advanced_set_subtensor
        BaseAdvancedSubtensor=AdvancedSubtensor
        BaseAdvancedIncSubtensor=AdvancedIncSubtensor; tensor.type_other: MakeSlice NoneConst
        NoneTypeT SliceConstant SliceType make_slice none_type_t slicetype;
        tensor.io: MPIRecv MPIRecvWait MPISend MPISendWait; tensor.picking: broadcast_shape;
        tensor.fourier: fourier=*; gof.utils: MethodNotDefined; gof: ParamsType hashtype""",
    "tensor.blas": "tensor.products: batched_dot",
    "tensor.elemwise": """tensor.reduce: All Any CAReduce CAReduceDtype Prod Sum;
        tensor.axes: DimShuffle; legacy.op_classes: ProdWithoutZeros""",
    "tensor.extra_ops": """legacy.op_classes: BinCountOp BroadcastTo RavelMultiIndex UnravelIndex;
        tensor.picking: broadcast_shape broadcast_to""",
    "tensor.opt": """gof.opt: in2out out2in; misc.rewriting: Canonizer broadcast_like;
        tensor.rewrites.canonizer: local_add_canonizer local_mul_canonizer;
        tensor.rewrites.folding: constant_folding; tensor.rewrites.shapes: ShapeError ShapeFeature;
        tensor.rewrites.stages: register_specialize_device=register_specialize;
        tensor.shape: Assert MakeVector Shape_i assert_op assert_=assert_op make_vector;
        tensor.static: NotScalarConstantError get_scalar_constant_value; tensor.rewrites.stages""",
    "tensor.sharedvar": "tensor.sharedvar: scalar_constructor=tensor_constructor",
    "tensor.subtensor": """legacy.op_classes: AdvancedBooleanIncSubtensor AdvancedBooleanSubtensor;
        tensor: AdvancedIndexingError BaseAdvancedIncSubtensor BaseAdvancedSubtensor make_slice""",
    "tensor.blas_c": "tensor.blas",
    "tensor.tests.test_basic": "tests.op_testers: makeBroadcastTester makeTester rand",
    "tensor.xlogx": "scalar.activations: XlogX XlogY0 scalar_xlogx=xlogx scalar_xlogy0=xlogy0",
    "tensor.random.type": "tensor.raw_random: RandomStateType random_state_type",
    "tensor.random.var": "tensor.shared_randomstreams",
    "tensor.signal.downsample": "tensor.signal.pool: DownsampleFactorMaxGradGrad",
    "tensor.inplace": "printing: pprint",
    "tensor.sort": "tensor: mul",
    "tensor.utils": "gof.utils: as_list",
    **_same("tensor.nnet", "tensor.nnet.nnet tensor.nnet.sigm"),
    "tensor.nnet.ctc": "tensor.extra_ops: cpu_contiguous",
    "tensor.nnet": """legacy.op_classes: CrossentropyCategorical1Hot SoftmaxGrad
        CrossentropyCategorical1HotGrad CrossentropySoftmax1HotWithBiasDx SoftmaxWithBias
        CrossentropySoftmaxArgmax1HotWithBias Prepend_scalar_constant_to_each_row
        Prepend_scalar_to_each_row crossentropy_softmax_1hot_with_bias_dx ConvGrad3D ConvTransp3D
        crossentropy_categorical_1hot_grad; tensor.inplace: sigmoid_inplace;
        tensor.nnet.activations: ScalarSoftsign; scalar.activations: ScalarSigmoid
        ScalarSoftplus""",
    "tensor.nnet.ConvGrad3D": "legacy.op_classes: ConvGrad3D; tensor.nnet.Conv3D",
    "tensor.nnet.ConvTransp3D": "legacy.op_classes: ConvTransp3D; tensor.nnet.Conv3D",
    "tensor.nnet.conv3d2d": """legacy.op_classes: DiagonalSubtensor IncDiagonalSubtensor
        diagonal_subtensor inc_diagonal_subtensor""",
    "tensor.nnet.corr3d": """tensor.nnet.corr3d: Corr3dMMGradInputs=Corr3dMM_gradInputs
        Corr3dMMGradWeights=Corr3dMM_gradWeights""",
    # Loops
    **_same("scan_module", "scan scan.basic scan.checkpoints scan.op scan.views scan_module.scan"),
    **_same("scan_module", "scan_module.scan_checkpoints scan_module.scan_views"),
    "scan.utils": "scan_module.scan_utils",
    "scan_module.scan_op": "scan_module.op",
    "scan_module.scan_utils": """compile.substitute: clone; gof.compare: equal_computations;
        scan_module.arguments: until; scan_module.mapping: map_variables""",
    # Sparse matrices
    "sparse": f"legacy.sparse_names; {_CORE}; gradient: DisconnectedType grad_not_implemented",
    **_same("sparse", "sparse.basic sparse.sandbox.sp sparse.sandbox.truedot"),
    "sparse.sandbox.sp2": "sparse: eliminate_zeros=remove0; sparse",
    "sparse.sharedvar": "sparse.type: SparseTensorSharedVariable sparse_constructor",
    "sparse.utils": "legacy.sparse_names: hash_from_sparse",
    # The sandbox, and the GPU
    **_same("tensor.nnet.{}", "sandbox.blocksparse sandbox.conv sandbox.neighbours"),
    "sandbox.linalg": "sandbox.linalg.ops",
    "sandbox.linalg.kron": "tensor.slinalg: kron",
    "sandbox.linalg.ops": """tensor.linalg.functions: spectral_radius_bound; tensor.linalg.hints:
        Hint HintsFeature HintsOptimizer hints is_hint_node is_psd is_symmetric psd;
        tensor.linalg.rewrites: inv_as_solve local_det_chol no_transpose_symmetric
        psd_solve_with_chol remove_hint_nodes tag_solve_triangular transinv_to_invtrans;
        tensor.nlinalg; tensor.slinalg""",
    "sandbox.rng_mrg": "sandbox.rng_mrg: MRG_RandomStream=MRG_RandomStreams",
    "sandbox.softsign": "tensor.nnet.activations: ScalarSoftsign softsign",
    "sandbox.solve": "tensor.slinalg: Solve solve",
    **_gpu_package("gpuarray", "gpu.views", _GPU_PARTS),
    **_gpu_package("sandbox.gpuarray", "gpu.views", _GPU_PARTS),
    **_gpu_package("sandbox.cuda", "gpu.views_cuda", _CUDA_PARTS),
}

#: Rows that are entered at once, since importing them would hide a function or class of that name,
#: or since their parent is no package.
HIDDEN = """
    compile.function.pfunc compile.function.types compile.pfunc scan scan_module.scan
    scan_module.scan_checkpoints tensor.nnet.ConvGrad3D tensor.nnet.ConvTransp3D
""".split()

#: Why something is not here, by a pattern of its path. The first that matches counts.
REFUSALS = {
    r"^misc\.pkl_utils\.": "dump and load do this themselves, also for arrays on a GPU",
    r"(cuda|gpuarray)\.|Gpu|GPU": (
        "not every GPU op of the original is here; use the ordinary op, which the flag device "
        "moves, or write one with PyCUDA, as the manual's page on GPUs shows"
    ),
    r"jax|JAX": "there is no JAX back end; the default mode compiles to C",
    r"^tensor\.random\.|RandomVariable": (
        "draw with tensor.shared_randomstreams.RandomStreams or sandbox.rng_mrg.MRG_RandomStreams"
    ),
    r"^sandbox\.(scan|fourier|neighbourhoods)": (
        "use theano.scan, tensor.fourier.fft or tensor.nnet.neighbours.images2neibs"
    ),
    r"^printing\.Node$": "it is pydot's class, and pydot is not installed",
    r"^d3viz\.": "the page is written in another way here; call d3viz.d3viz or d3viz.d3write",
    r"^tests\.unittest_tools\.": "test an op with verify_grad, InferShapeTester or assert_allclose",
    r"^_version|generated_version": "read theano.__version__",
    r"^tensor\.deprecated|Conv\w*3D\.compute": "use the ops of tensor.nnet and tensor.raw_random",
    r"unify": "match graphs with gof.PatternSub",
    r"sympy": "wrap the result of sympy.lambdify with theano.as_op",
    r"raise_op": "use tensor.opt.Assert",
    r"ldflags": "SciPy's BLAS is used, and is not linked by flags; call tensor.dot",
    r"^(scan|scan_module)\.": (
        "a loop has another form here; read Scan.inputs and Scan.outputs, and build another with "
        "theano.scan, theano.clone or scan_utils.map_variables"
    ),
    r"\.(opt|opt_uncanonicalize|sigm|toolbox)(\.|$)|\.local_|Optimizer$": (
        "the original's rewrites and their helpers are not here; choose ours by their tags, as "
        "Mode.excluding does, and write your own with gof.local_optimizer"
    ),
    r"^(gof\.(cc|cmodule|cutils|callcache|compiledir|lazylinker_c|link|vm)|link)(\.|$)"
    r"|_cgen|_headers|blas_scipy|compile\.compiledir|callcache|inc_code|pathparse|misc\.windows": (
        "the original's compiler and machines are not here; give an op c_code or use gof.COp, "
        "watch a call with MonitorMode, and manage the cache with theano-cache"
    ),
    r"^compile\.": (
        "the parts of the original's FunctionMaker are not here; use theano.function, "
        "compile.rebuild_collect_shared, or the graph in f.maker.fgraph"
    ),
    r"^sparse\..*([gG]rad|CS[CR]$|_cs[cr]$)|^tensor\..*(Grad|Rop|Dot22Scalar|BatchNorm\w+)$": (
        "no op has this name here; use the function that it served, with theano.grad or theano.Rop"
    ),
}
UNKNOWN = "if the original had it, it served only its own code; the manual lists what is here"

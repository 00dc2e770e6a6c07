"""Flush results below 2^−1022 to zero inside a kernel: x86 processors are slow to make them.

The fast path's error bound holds with or without flushing, so other processors are left alone.
"""

import platform
from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, types

from numeric.hmm.lanes import operation

_BIT = 0x8000  # FTZ in the MXCSR register
FLUSH = np.int32(_BIT)


def _access(builder: Any, instruction: str, cell: Any) -> None:
    signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
    name = f"llvm.x86.sse.{instruction}"
    function = cgutils.get_or_insert_function(builder.module, signature, name)  # type: ignore[no-untyped-call]
    builder.call(function, [builder.bitcast(cell, cgutils.voidptr_t)])


@operation
def swap_mode(_: Any, mode: Any) -> Any:
    """Set this thread's mode to FLUSH or 0, and return the old one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (new,) = values
        if platform.machine().lower() not in ("x86_64", "amd64"):
            return new
        cell = cgutils.alloca_once(builder, new.type)  # type: ignore[no-untyped-call]
        _access(builder, "stmxcsr", cell)
        old = builder.load(cell)
        builder.store(builder.or_(builder.and_(old, new.type(~_BIT)), new), cell)
        _access(builder, "ldmxcsr", cell)
        return builder.and_(old, new.type(_BIT))

    return types.int32(types.int32), generate

"""Two changes to how Numba lowers kernels, which make them quicker both to compile and to run.

Indices count as unsigned, so no access pays for the chance of a negative one. And LLVM leaves
loops as they are written: they are vectors already, and mostly too short to gain by unrolling.
"""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering


def _unsigned(index: Any) -> types.Type:
    if isinstance(index, types.Tuple | types.UniTuple):
        return types.Tuple([_unsigned(part) for part in index.types])
    return types.uintp if isinstance(index, types.Integer) else index


class _Lower(Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")
        if not compute_cfg_from_blocks(self.blocks).loops():
            self.function.attributes.add("alwaysinline")
        signatures = self.fndesc.calltypes
        for access, signature in list(signatures.items()):
            indexes = isinstance(access, ir.SetItem) or getattr(access, "op", "") == "getitem"
            if indexes and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                del signatures[access]
                signatures[access] = signature.replace(args=(array, _unsigned(index), *value))


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "fastpoly_lowering"
    lowering_class = _Lower


class Compiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, name) for step, name in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]

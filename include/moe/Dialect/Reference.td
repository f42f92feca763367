//===- Reference.td - Every op, for the documentation ------*- tablegen -*-===//

include "moe/Dialect/MoEOps.td"
include "moe/Dialect/ParallelOps.td"

//===- MoEOps.td - Operations of the moe dialect -----------*- tablegen -*-===//

#ifndef MOE_DIALECT_MOEOPS_TD
#define MOE_DIALECT_MOEOPS_TD

include "moe/Dialect/GatingOps.td"
include "moe/Dialect/DispatchOps.td"
include "moe/Dialect/ExpertOps.td"
include "moe/Dialect/QuantizationOps.td"

#endif // MOE_DIALECT_MOEOPS_TD

add_moe_library(MoEDialect
  Canonicalization.cpp
  MoEDialect.cpp
  MoEOps.cpp
  ShapeSignature.cpp
  Verifiers.cpp
  )

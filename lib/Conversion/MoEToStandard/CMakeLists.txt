add_moe_library(MoEToStandard
  Decompose.cpp
  Dispatch.cpp
  Experts.cpp
  Gating.cpp
  TensorBuilder.cpp

  LINK_LIBS
  MoEDialect
  )

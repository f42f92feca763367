add_moe_library(MoEToStandard
  Decompose.cpp
  Dispatch.cpp
  Experts.cpp
  Scores.cpp
  Selection.cpp
  Sorting.cpp
  TensorBuilder.cpp

  LINK_LIBS
  MoEDialect
  )

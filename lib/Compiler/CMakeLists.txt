add_moe_library(MoECompiler
  Registration.cpp
  UpstreamDialects.cpp
  UpstreamPasses.cpp

  LINK_LIBS
  MoECPUCodegen
  MoEDialect
  MoEToGPU
  MoETransforms
  MoEToStandard
  )

add_moe_unittest(MoEKernelsTests
  GemmPlanTest.cpp

  LINK_LIBS
  MoEKernels
  )

add_moe_unittest(MoEKernelsTests
  GemmPlanTest.cpp
  KernelTest.cpp

  LINK_LIBS
  MoEKernels
  )

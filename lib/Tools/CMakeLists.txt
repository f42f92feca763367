add_moe_library(MoETools
  LspServerMain.cpp
  OptMain.cpp

  LINK_LIBS
  MoECompiler
  )

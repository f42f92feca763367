add_moe_library(MoEHostToRuntime
  EntryPoints.cpp
  HostToRuntime.cpp
  Launches.cpp
  ParallelLoops.cpp
  PlanWorkspace.cpp
  PrepareEntryPoints.cpp
  ResolveViews.cpp
  Restrictions.cpp
  ResultsToOutputs.cpp
  RuntimeBuilder.cpp
  SizeChecks.cpp

  LINK_LIBS
  MoEDialect
  )

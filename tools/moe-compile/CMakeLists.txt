add_moe_tool(moe-compile moe-compile.cpp)

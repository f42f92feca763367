add_moe_tool(moe-opt moe-opt.cpp)

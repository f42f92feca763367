add_moe_tool(moe-run moe-run.cpp)

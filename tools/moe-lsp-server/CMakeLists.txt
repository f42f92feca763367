add_moe_tool(moe-lsp-server moe-lsp-server.cpp)

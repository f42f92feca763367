add_moe_subdirectories()

kferry_library(daemon SMALL USES metrics aggregated CLI11::CLI11 TEST_USES metrics-testing core-testing)
target_link_options(daemon INTERFACE LINKER:--export-dynamic-symbol=_gnutls_global_init_skip)

find_package(benchmark REQUIRED)
add_executable(bndbm_benchmarks workloads.cpp)
bndbm_configure_glue(bndbm_benchmarks)
target_link_libraries(bndbm_benchmarks PRIVATE bndbm benchmark::benchmark)

add_executable(bndbm_estimators estimators.cpp)
bndbm_configure_glue(bndbm_estimators)
target_link_libraries(bndbm_estimators PRIVATE bndbm)

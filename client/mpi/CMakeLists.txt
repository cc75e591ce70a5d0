add_library(cxmpi SHARED blocks.c call.c elementwise.c exchange.c gather.c group.c indices.c local.c
                         plan.c route.c rowwise.c scatter.c sharding.c source.c text.c traffic.c)
target_include_directories(cxmpi PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(cxmpi PUBLIC cxclient MPI::MPI_C PRIVATE proto PkgConfig::XXHASH)
target_link_options(cxmpi PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(cxmpi PROPERTIES VERSION 1.0.0 SOVERSION 1
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

add_executable(cxd-mpi-demo demo.c)
target_link_libraries(cxd-mpi-demo PRIVATE cxmpi)

add_subdirectory(${PROJECT_SOURCE_DIR}/tests/mpi ${PROJECT_BINARY_DIR}/tests/mpi)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(mpi_bench bench.c)
target_link_libraries(mpi_bench PRIVATE cxmpi)

if(CXD_TESTS)
  add_executable(mpi_puppet puppet.c)
  target_include_directories(mpi_puppet SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
  target_link_libraries(mpi_puppet PRIVATE cxmpi ${MSGPACK_LIBRARY})
endif()

if(CXD_TESTS AND CXD_SANITIZE)
  foreach(program cxd-mpi-demo mpi_puppet)
    target_sources(${program} PRIVATE keep_modules.c)
  endforeach()
endif()

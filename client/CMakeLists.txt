pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

add_subdirectory(lib)
add_subdirectory(formats)
add_subdirectory(check)
add_subdirectory(cxctl)
add_subdirectory(examples)

find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_subdirectory(mpi)
endif()
add_subdirectory(python)

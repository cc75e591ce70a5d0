# tests/system/test_library.py runs these against the daemon.
foreach(name cancel dlpack loss requests transfers)
  add_executable(client_${name} ${name}.c)
  target_link_libraries(client_${name} PRIVATE cxclient PkgConfig::CMOCKA Threads::Threads)
endforeach()

# Stands in for the driver in a client of the emulated GPU.
if(TARGET cuda_objects)
  find_package(CUDAToolkit REQUIRED)
  add_library(mock_libcuda SHARED mock_libcuda.c)
  target_include_directories(mock_libcuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(mock_libcuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        C_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/mock_libcuda)
endif()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  add_executable(client_from_cpp from_cpp.cpp)
  target_link_libraries(client_from_cpp PRIVATE cxclient)
  get_target_property(options client_from_cpp COMPILE_OPTIONS)
  list(FILTER options EXCLUDE REGEX "-prototypes$")
  set_target_properties(client_from_cpp PROPERTIES COMPILE_OPTIONS "${options};-Wpedantic"
                                                   CXX_STANDARD 11 CXX_EXTENSIONS OFF)
endif()

check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(client_from_fortran from_fortran.f90)
  target_link_libraries(client_from_fortran PRIVATE cxclient)
  set_target_properties(client_from_fortran PROPERTIES COMPILE_OPTIONS "-std=f2008;-Wall")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS math/*.c compiler/*.c runtime/*.c backends/cpu/*.c)
add_library(kernels STATIC ${sources})
target_link_libraries(kernels PUBLIC proto PkgConfig::XXHASH m)

# Nothing reads errno or the floating-point flags, and keeping them stops loops from vectorising.
target_compile_options(kernels PRIVATE -fno-math-errno -fno-trapping-math)

# On x86-64, glibc has had all the vector functions that we use since 2.35.
include(CheckLibraryExists)
check_library_exists(mvec _ZGVdN4v_tanh "" HAVE_LIBMVEC)
if(HAVE_LIBMVEC)
  target_compile_definitions(kernels PRIVATE HAVE_LIBMVEC)
  target_link_libraries(kernels PRIVATE mvec)
endif()

add_subdirectory(backends/cpu)
add_subdirectory(backends/gpu)

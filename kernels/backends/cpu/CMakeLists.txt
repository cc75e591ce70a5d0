pkg_check_modules(LIBUV REQUIRED IMPORTED_TARGET libuv)
find_library(PTHREADPOOL pthreadpool REQUIRED)
find_library(FFTW fftw3 REQUIRED)
find_library(FFTW_SINGLE fftw3f REQUIRED)

target_link_libraries(kernels PRIVATE PkgConfig::LIBUV ${PTHREADPOOL} ${FFTW} ${FFTW_SINGLE})

# BLIS is loaded when first needed, by the name of the release whose header is here.
find_library(BLIS blis REQUIRED)
execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${BLIS} OUTPUT_VARIABLE blis_facts)
string(REGEX MATCH "libblis\\.so\\.[0-9]+" blis_file "${blis_facts}")
set_source_files_properties(blis.c TARGET_DIRECTORY kernels
                            PROPERTIES COMPILE_DEFINITIONS BLIS_FILE="${blis_file}")

# Below -O3, GCC leaves loops of unknown length unvectorised.
if(NOT CXD_SANITIZE)
  set_source_files_properties(cells.c evaluate.c locate.c loops.c product.c runs.c sort.c
                              streaming.c streaming_map.c transform.c vector_math.c batch/batch.c
                              batch/small_scatter.c gridding.c subgrid.c
                              TARGET_DIRECTORY kernels
                              PROPERTIES COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()
# Without optimisation, the header's unused static functions stay, and need the library at link time.
set_source_files_properties(blis.c TARGET_DIRECTORY kernels PROPERTIES COMPILE_OPTIONS -O1)

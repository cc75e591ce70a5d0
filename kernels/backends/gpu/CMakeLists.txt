# Each vendor has two modules from these sources: its back end, and its compiler alone for `explain`.
file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} device/*
     ${PROJECT_SOURCE_DIR}/kernels/math/*.h)
list(REMOVE_ITEM embedded kernels/math/functions.h)
list(APPEND embedded proto/float16.h)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}" -DOUTPUT=embedded.c
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${embedded_paths}
  VERBATIM)
add_library(gpu_common STATIC EXCLUDE_FROM_ALL disk_cache.c embedded.c ../../math/functions.c
            ../../compiler/ir/gridding.c)
target_link_libraries(gpu_common PUBLIC proto PkgConfig::XXHASH m)

include(launches.cmake)
set(compiling_sources chips.c compiler.c probe.c ${launch_sources})
set(running_sources exportable.c kernel_cache.c memory.c module.c results.c commands.c graphs.c
                    library_calls.c send.c stream.c)
foreach(list compiling_sources running_sources)
  list(TRANSFORM ${list} PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set_property(GLOBAL PROPERTY gpu_${list} ${${list}})
endforeach()

# Makes NAME_objects, all of a back end but its FFT, from the interface NAME_headers. They link no
# vendor's library, so that tests can supply their own.
function(gpu_objects name)
  get_property(compiling GLOBAL PROPERTY gpu_compiling_sources)
  get_property(running GLOBAL PROPERTY gpu_running_sources)
  add_library(${name}_compiling STATIC ${compiling})
  target_compile_options(${name}_compiling PRIVATE -ffunction-sections)
  target_link_libraries(${name}_compiling PUBLIC ${name}_headers gpu_common ${CMAKE_DL_LIBS})
  add_library(${name}_objects OBJECT ${running})
  target_link_libraries(${name}_objects PUBLIC ${name}_compiling)
endfunction()

# gpu_module(TARGET FILE RUN_PATH LIBRARY...), where FILE lies under the build folder. Its linker
# drops the functions that it does not use, which in a compiler's module would need the driver.
function(gpu_module target file run_path)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file STEM name)
  add_library(${target} MODULE)
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE LINKER:--gc-sections,--as-needed,--no-undefined)
  # The default run path could lead to the toolkit's stub of the driver.
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${run_path}")
endfunction()

# gpu_probe(TARGET FILE RUN_PATH LIBRARY...) makes the program that the modules beside it run.
function(gpu_probe target file run_path)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file STEM name)
  add_executable(${target} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/probe_main.c)
  target_link_libraries(${target} PRIVATE ${ARGN})
  target_link_options(${target} PRIVATE LINKER:--gc-sections,--as-needed)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${run_path}")
endfunction()

include(cuda.cmake)
include(hip.cmake)

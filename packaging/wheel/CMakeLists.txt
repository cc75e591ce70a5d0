# What pip installs in the package cxclient besides Python: cxd, its modules, cxctl, and the
# libraries that they need. Their folders are those of `cmake --install`, where they look for them.
add_custom_target(wheel_contents)
add_dependencies(wheel_contents python_module)

# Unlike a run path, an RPATH serves the libraries' own libraries too.
function(carry target folder)
  add_dependencies(wheel_contents ${target})
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  install(TARGETS ${target} DESTINATION cxclient/${folder})
  install(CODE "list(APPEND carried $<TARGET_FILE:${target}>)")
endfunction()

foreach(program cxd cxctl)
  carry(${program} bin)
  set_property(TARGET ${program} PROPERTY INSTALL_RPATH $ORIGIN/../lib)
  install(PROGRAMS launcher.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ${program})
endforeach()

foreach(module containers cuda_module cuda_compiler hip_module hip_compiler)
  if(TARGET ${module})
    carry(${module} lib/cxd)
    set_property(TARGET ${module} APPEND PROPERTY INSTALL_RPATH $ORIGIN/..)
  endif()
endforeach()

# NVIDIA's wheels come first, and then a toolkit. From CUDA 13 the wheels share one folder.
if(TARGET cuda_module)
  set(folders cu13 cuda_nvrtc cufft cublas)
  list(TRANSFORM folders REPLACE ".+" "$ORIGIN/../../../nvidia/\\0/lib")
  get_property(toolkit TARGET cuda_module PROPERTY INSTALL_RPATH)
  set_property(TARGET cuda_module cuda_compiler
               PROPERTY INSTALL_RPATH ${folders} ${toolkit} /usr/local/cuda/lib64)
endif()

install(CODE "set(licences [[${SKBUILD_METADATA_DIR}/licenses/libraries]])")
install(SCRIPT libraries.cmake)

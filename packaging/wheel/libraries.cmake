# Copies the libraries that the files in `carried` need, each with its terms and its source's name.
# The C and C++ runtimes and the GPUs' libraries are the system's.
file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${carried} ${loaded} RESOLVED_DEPENDENCIES_VAR libraries
     CONFLICTING_DEPENDENCIES_PREFIX twice
     PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|mvec|dl|rt|pthread|resolv|gcc_s|stdc\\+\\+)\\.so"
                         "^lib(cuda|cufft|cublas|nvrtc|amd|hip)")
foreach(name ${twice_FILENAMES})
  list(GET twice_${name} 0 library)
  list(APPEND libraries ${library})
endforeach()
foreach(library ${loaded})
  execute_process(COMMAND objdump -p ${library} OUTPUT_VARIABLE facts)
  string(REGEX MATCH "SONAME +([^\n]+)" found "${facts}")
  cmake_path(REPLACE_FILENAME library ${CMAKE_MATCH_1})
  list(APPEND libraries ${library})
endforeach()

file(MAKE_DIRECTORY ${licences})
foreach(library ${libraries})
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} file)
  file(COPY_FILE ${file} ${CMAKE_INSTALL_PREFIX}/cxclient/lib/${name})
  if(NOT name MATCHES "^libcxclient")
    execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/terms.sh ${file}
                    OUTPUT_FILE ${licences}/${name}.txt)
  endif()
endforeach()

# Debian's copyright files refer to these.
file(GLOB texts /usr/share/common-licenses/*)
foreach(text ${texts})
  cmake_path(GET text FILENAME name)
  file(COPY_FILE ${text} ${licences}/${name})
endforeach()

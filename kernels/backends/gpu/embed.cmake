# Writes OUTPUT, the C file that embedded.h declares, from the FILES under ROOT.
set(names "")
set(texts "")
foreach(name ${FILES})
  file(READ ${ROOT}/${name} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  string(APPEND names "    \"${name}\",\n")
  string(APPEND texts "    \"${bytes}\",\n")
endforeach()
list(LENGTH FILES count)
file(WRITE ${OUTPUT} "#include \"kernels/backends/gpu/embedded.h\"
const int embedded_count = ${count};
const char *const embedded_names[] = {\n${names}};
const char *const embedded_texts[] = {\n${texts}};
")

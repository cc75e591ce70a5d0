add_library(proto STATIC address.c arena.c description.c descriptors.c dtype.c error.c frame.c names.c
                         options.c shape.c wire.c)
target_link_libraries(proto PUBLIC ${MSGPACK_LIBRARY})

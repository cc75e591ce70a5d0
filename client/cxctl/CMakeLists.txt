add_executable(cxctl actions.c arguments.c columns.c command.c command_table.c completion.c plain.c
                     explanation.c files.c help.c json.c load.c main.c overview.c progress.c
                     prometheus.c replace.c report.c save.c screen.c script.c session.c signals.c
                     timeline.c top.c trace.c values.c waiting.c)
target_link_libraries(cxctl PRIVATE cxclient formats PkgConfig::JANSSON)
add_dependencies(cxctl containers)

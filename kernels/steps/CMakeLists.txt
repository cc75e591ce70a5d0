target_sources(kernels PRIVATE account.c engine.c fourier.c lower.c pool.c stages.c task.c transfer.c
                               transform.c)

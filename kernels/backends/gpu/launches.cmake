# What turns steps into launches and their source. It needs no vendor's toolkit.
set(launch_sources fourier_launches.c generate.c expansion.c product_launches.c row_launches.c
                   vector_map_launches.c vector_map_source.c grid_launches.c route_launches.c)

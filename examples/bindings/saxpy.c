// y += a * x from C: one loop split over every processor, recorded once and replayed.

#include <ceria/ceria.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(ceria_status status) {
  if (status != CERIA_OK) {
    fprintf(stderr, "saxpy_c: %s\n", ceria_last_error());
    exit(EXIT_FAILURE);
  }
}

#define LENGTH 1000000
static float x[LENGTH];
static float y[LENGTH];

static ceria_status submit_step(void* step) {
  const size_t range = LENGTH;
  return ceria_iterate(step, 1, &range, NULL);
}

static ceria_config parse_options(int argc, char** argv) {
  ceria_config config = {0};
  for (int i = 1; i < argc; i += 2) {
    const char* value = argv[i + 1];
    char* rest = NULL;
    int understood = 0;
    if (value != NULL && strcmp(argv[i], "--devices") == 0) {
      config.devices = value;
      understood = 1;
    } else if (value != NULL && strcmp(argv[i], "--cpu") == 0) {
      config.cpu_workers = strtol(value, &rest, 10);
      understood = *rest == '\0' && config.cpu_workers > 0;
    }
    if (!understood) {
      check(
          ceria_fail(CERIA_INVALID_CONFIG, "the options are --cpu N (1 or more), --devices LIST"));
    }
  }
  return config;
}

static void say_where(ceria_manager* manager) {
  ceria_stats stats;
  int devices = 0;
  check(ceria_get_stats(manager, &stats));
  check(ceria_device_count(manager, &devices));
  fprintf(stderr, "ran %" PRIu64 " tasks on the CPU and %" PRIu64 " on devices\n", stats.cpu_tasks,
          stats.device_tasks);
  for (int i = 0; i < devices; ++i) {
    const char* name = NULL;
    check(ceria_device_name(manager, i, &name));
    fprintf(stderr, "  %s\n", name);
  }
}

int main(int argc, char** argv) {
  for (int i = 0; i < LENGTH; ++i) {
    x[i] = (float)(i % 1000);
  }

  const ceria_config config = parse_options(argc, argv);
  ceria_manager* manager = NULL;
  check(ceria_manager_create(&config, &manager));

  ceria_kernel* kernel = NULL;
  check(ceria_register_task(manager, "saxpy.cl", "saxpy", NULL, &kernel));

  ceria_param* a = NULL;
  ceria_buffer* x_buffer = NULL;
  ceria_buffer* y_buffer = NULL;
  check(ceria_param_create(CERIA_F32, &(float){2}, &a));
  check(ceria_wrap(manager, x, CERIA_F32, LENGTH, &x_buffer));
  check(ceria_wrap(manager, y, CERIA_F32, LENGTH, &y_buffer));

  // A mistake in a setter comes back from the submission.
  ceria_builder* step = NULL;
  check(ceria_create_task(manager, kernel, &step));
  ceria_set_param(step, 0, a);
  ceria_set_split(step, 1, x_buffer, CERIA_IN, 0, 0);
  ceria_set_split(step, 2, y_buffer, CERIA_INOUT, 0, 0);

  // Ten steps with a = 2, then ten with a = 3.
  ceria_graph* graph = NULL;
  check(ceria_record(manager, submit_step, step, &graph));
  check(ceria_replay(graph, 10, NULL));
  check(ceria_param_set(a, &(float){3}));
  check(ceria_replay(graph, 10, NULL));
  check(ceria_wait(manager));
  say_where(manager);

  ceria_graph_destroy(graph);
  ceria_builder_destroy(step);
  ceria_buffer_destroy(y_buffer);
  ceria_buffer_destroy(x_buffer);
  ceria_param_destroy(a);
  ceria_kernel_destroy(kernel);
  ceria_manager_destroy(manager);

  for (int i = 0; i < LENGTH; ++i) {
    if (y[i] != 50 * x[i]) {
      fprintf(stderr, "saxpy_c: y[%d] is %g, not %g\n", i, y[i], 50 * x[i]);
      return EXIT_FAILURE;
    }
  }
  printf("y[999] = %g\n", y[999]);
  return EXIT_SUCCESS;
}

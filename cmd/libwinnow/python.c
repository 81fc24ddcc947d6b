//go:build cgo && unix

// winnow_call as a built-in function of Python's. Through ctypes, a call costs a tenth of a small lookup.

#include <stdlib.h>

#include "winnow.h"

struct winnow_python winnow_python;

static void free_reply(void *capsule) {
  struct winnow_reply *reply = winnow_python.capsule_pointer(capsule, NULL);
  winnow_reply_free(reply);
  free(reply);
}

// call takes an operation, a handle and the bytes of the arguments. It returns the tuple that _native.py describes.
static void *call(void *self, void *const *arguments, ssize_t count) {
  const struct winnow_python *py = &winnow_python;
  struct winnow_request request = {py->as_int(arguments[0]), py->as_int(arguments[1])};
  ssize_t size;
  if (py->as_bytes(arguments[2], &request.arguments, &size) != 0) return NULL;
  request.size = size;

  struct winnow_reply *reply = malloc(sizeof *reply);
  if (!reply) return py->no_memory();
  void *thread = py->release_gil();
  int status = winnow_call(&request, reply);
  py->take_gil(thread);
  // "N" hands over an object, even if building fails.
  return py->build("iLNNyni", status, (long long)reply->value, py->new_bytes(reply->data, reply->size),
                   py->new_capsule(reply, NULL, free_reply), reply->warnings, (ssize_t)reply->batches,
                   (int)reply->batch_count);
}

void *winnow_init(uintptr_t main_thread, const struct winnow_python *functions) {
  enum { fast_call = 0x80 };
  static struct {
    const char *name;
    void *function;
    int flags;
    const char *doc;
  } method = {"call", (void *)call, fast_call, NULL};
  winnow_python = *functions;
  winnow_start(main_thread);
  return winnow_python.new_function(&method, NULL, NULL);
}

//go:build cgo && unix

// The way into Go. A forked child has none of Go's threads and would hang there, so every path checks first.

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "_cgo_export.h"

int winnow_forked;
static pthread_t python_main_thread;

static void mark_forked(void) { winnow_forked = 1; }

__attribute__((constructor)) static void notice_forks(void) { pthread_atfork(NULL, NULL, mark_forked); }

void winnow_start(uintptr_t main_thread) {
  python_main_thread = (pthread_t)main_thread;
  if (!winnow_forked) winnowStart();
}

static int watches_interrupts(const struct winnow_request *request) {
  switch (request->operation) {
  case WINNOW_CLOSE:
  case WINNOW_CURSOR:
  case WINNOW_METRICS:
  case WINNOW_CLEAR_CACHE:
  case WINNOW_ALLOCATED:
    return 0;
  case WINNOW_NEXT: // consumers pull from threads of their own; the cursor knows whether to stop
    return 1;
  default: // Python raises KeyboardInterrupt in its main thread alone
    return pthread_equal(pthread_self(), python_main_thread);
  }
}

int winnow_call(const struct winnow_request *request, struct winnow_reply *reply) {
  memset(reply, 0, sizeof *reply);
  if (winnow_forked) return WINNOW_FORKED;
  if (!watches_interrupts(request)) return winnowServe((void *)request, reply, -1);
  uint32_t interrupts = __atomic_load_n(&winnow_interrupts, __ATOMIC_SEQ_CST);
  winnow_watch_interrupts();
  int status = winnowServe((void *)request, reply, interrupts);
  winnow_unwatch_interrupts();
  return status;
}

void winnow_reply_free(struct winnow_reply *reply) {
  for (int64_t i = 0; i < reply->batch_count; i++) {
    if (reply->batches[i].release) reply->batches[i].release(&reply->batches[i]);
  }
  free(reply->batches);
  free(reply->data);
  free(reply->warnings);
  memset(reply, 0, sizeof *reply);
}

void winnow_handle_capsule_free(void *capsule) {
  struct winnow_request request = {WINNOW_CLOSE, (intptr_t)winnow_python.capsule_pointer(capsule, NULL)};
  struct winnow_reply reply;
  winnow_call(&request, &reply);
  winnow_reply_free(&reply);
}

// A consumer may move a child out and release it later, so the batch lives until its last node goes.
void winnow_array_release(struct ArrowArray *array) {
  for (int64_t i = 0; i < array->n_children; i++) {
    if (array->children[i]->release) array->children[i]->release(array->children[i]);
  }
  if (array->dictionary && array->dictionary->release) array->dictionary->release(array->dictionary);
  array->release = NULL;
  struct winnow_batch *batch = array->private_data;
  if (__atomic_sub_fetch(&batch->live_nodes, 1, __ATOMIC_ACQ_REL) > 0) return;
  if (!winnow_forked) winnowReleaseBatch(batch->handle);
}
